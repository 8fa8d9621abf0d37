"""The inner search: `GridSearchCV`'s winner, found with less work."""

from hugiml.nested_cv.search.candidates import Candidates
from hugiml.nested_cv.search.exact import score_exactly
from hugiml.nested_cv.search.inner_fold import InnerFolds, Prepare
from hugiml.nested_cv.search.racing import race
from hugiml.nested_cv.search.winner import InnerScores, Winner, choose

__all__ = [
    "Candidates",
    "InnerFolds",
    "InnerScores",
    "Prepare",
    "Winner",
    "choose",
    "race",
    "score_exactly",
]
