"""Use a class or function that lives in another Python environment."""
