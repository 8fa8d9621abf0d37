"""What is done with one dataset and one model: plain functions from a case to records."""
