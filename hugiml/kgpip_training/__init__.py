"""Pipelines for KGpip to learn from, and its training."""
