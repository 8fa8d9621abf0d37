"""From a skeleton to a scikit-learn pipeline that runs on a given table."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from lightgbm.basic import LightGBMError
from sklearn import config_context
from sklearn.pipeline import Pipeline
from threadpoolctl import ThreadpoolController

from hugiml.kgpip.learners import boosters, classic, kernel, mlp
from hugiml.kgpip.learners.base import Learner, Settings
from hugiml.kgpip.preprocessors import STEPS
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.table import EncodedRows

MODELS: dict[str, type[Learner]] = {
    "lightgbm": boosters.LightGBMLearner,
    "xgboost": boosters.XGBoostLearner,
    "random-forest": classic.RandomForestLearner,
    "extra-trees": classic.ExtraTreesLearner,
    "linear": classic.LinearLearner,
    "svm": kernel.KernelLearner,
    "neighbours": classic.NeighboursLearner,
    "mlp": mlp.MLPLearner,
}
FIT_ERRORS = (ValueError, MemoryError, LightGBMError)
_TAKE_GAPS = ("lightgbm", "xgboost")
FORESTS = ("random-forest", "extra-trees")
TREES = (*_TAKE_GAPS, *FORESTS)
_THREAD_POOLS = ThreadpoolController()  # finding them is slow, so it is done once


@dataclass(frozen=True)
class PipelineSpec:
    """All that is needed to fit one pipeline."""

    steps: tuple[str, ...]
    learner: str
    settings: Settings

    def described(self) -> dict[str, Any]:
        settings = dict(self.settings)
        return {"steps": list(self.steps), "learner": self.learner, "hyperparameters": settings}

    def build(self, classes: int, seed: int) -> Pipeline:
        steps = [(name, STEPS[name](classes, seed)) for name in self.steps]
        return Pipeline(
            [*steps, (self.learner, MODELS[self.learner](self.settings, classes, seed))]
        )


def steps_for(skeleton: Skeleton, rows: EncodedRows) -> tuple[str, ...]:
    """The skeleton's steps that have something to work on, and those that it cannot do without."""
    steps = set(skeleton.preprocessors)
    if skeleton.learner not in TREES:
        steps |= {"standardise", "one-hot"}
    if steps & {"pca", "spline"}:
        steps.add("standardise")
    if skeleton.learner not in _TAKE_GAPS or steps & {"quantile", "standardise"}:
        steps.add("impute")
    if not rows.codes.shape[1]:
        steps -= {"one-hot", "target-encode"}
    steps -= {"tfidf", "text-score"}
    if rows.words is not None:
        steps |= {"tfidf"} if skeleton.learner == "linear" else {"tfidf", "text-score"}
    return tuple(name for name in STEPS if name in steps)


@contextmanager
def lean() -> Iterator[None]:
    """One thread, no repeated checks, and no warnings about fits that are stopped on purpose."""
    with (
        _THREAD_POOLS.limit(limits=1),
        config_context(
            assume_finite=True, skip_parameter_validation=True, enable_metadata_routing=False
        ),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield
