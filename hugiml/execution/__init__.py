"""Runs jobs, in this process or on Dask. It knows nothing of models or tables."""
