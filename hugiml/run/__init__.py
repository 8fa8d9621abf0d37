"""One run: what it covers, the jobs that compute it, and the folder that keeps it."""
