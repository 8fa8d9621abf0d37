"""The built-in systems. Each module imports its library, so none is loaded until asked for."""
