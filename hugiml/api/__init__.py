"""Run and read comparisons from a script or a notebook."""

from hugiml.api.comparing import compare
from hugiml.api.finished_run import FinishedRun, load_run

__all__ = ["FinishedRun", "compare", "load_run"]
