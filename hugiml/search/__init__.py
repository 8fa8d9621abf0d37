"""The inner search: `GridSearchCV`'s winner, found with less work."""

from hugiml.search.choice import Choice, GridScores, choose
from hugiml.search.fitter import Split
from hugiml.search.grid import score_grid
from hugiml.search.savings import warm_up

__all__ = ["Choice", "GridScores", "Split", "choose", "score_grid", "warm_up"]
