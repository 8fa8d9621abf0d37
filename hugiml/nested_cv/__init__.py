"""Nested cross-validation: its models, their search, and the scoring of each outer fold."""
