"""The learners. Each stops at a deadline with a usable model."""
