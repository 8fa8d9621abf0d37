"""The protocol's rule for tables that are too small for RuleFit's own cross-validation."""

from collections.abc import Iterable

import numpy as np

from hugiml.data import Dataset
from hugiml.estimators import Estimator, estimators_in, is_a

RULEFIT_FOLDS = 5


def without_impossible_cv(
    estimator: Estimator, dataset: Dataset, training_parts: Iterable[np.ndarray]
) -> str:
    """Set `cv=False` where a class has too few rows in any of the parts, and then give a note."""
    parts = estimators_in(estimator)
    rulefits = [p for p in parts if is_a(p, "imodels.RuleFit") and p.get_params()["cv"]]
    if not rulefits:
        return ""
    targets = [dataset.labels[rows] for rows in training_parts]
    fewest = min(
        len(y) if dataset.classes is None else np.unique(y, return_counts=True)[1].min()
        for y in targets
    )
    if fewest >= RULEFIT_FOLDS:
        return ""
    for rulefit in rulefits:
        rulefit.set_params(cv=False)
    return "RuleFit ran with cv=False: there are too few rows for its own 5 folds."
