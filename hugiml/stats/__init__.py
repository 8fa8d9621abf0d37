"""The statistics that compare models, on plain scores."""
