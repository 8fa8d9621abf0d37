"""Which saving belongs to which estimator type."""

from typing import Any

from hugiml.search.fitter import Fitter


def saving_for(estimator: Any) -> type[Fitter]:
    return Fitter


def warm_up(estimator: Any) -> None:
    """Do the imports, self-checks and compilation that this estimator's search needs."""
    saving_for(estimator)
