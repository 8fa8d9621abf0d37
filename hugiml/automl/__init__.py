"""AutoML under a time budget, as plain functions from a plan and a recipe to records."""
