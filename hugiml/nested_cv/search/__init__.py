"""The inner search: `GridSearchCV`'s winner, found with less work."""

from hugiml.nested_cv.fitter import Split
from hugiml.nested_cv.search.choice import Choice, GridScores, choose
from hugiml.nested_cv.search.grid import score_grid

__all__ = ["Choice", "GridScores", "Split", "choose", "score_grid"]
