"""The fitted models behind an ensemble's weights, in a form that takes a user's table."""

from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from hugiml.errors import InputError
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.learners.base import Learner
from hugiml.kgpip.pipelines import PipelineSpec
from hugiml.kgpip.table import EncodedRows, TableEncoder
from hugiml.kgpip.target import TargetCoding


class DecodedLearner(BaseEstimator):
    """A fitted learner that answers in the user's labels or units, with no calibration."""

    def __init__(self, learner: Learner, coding: TargetCoding) -> None:
        self.learner = learner
        self.coding = coding

    @property
    def classes_(self) -> np.ndarray:
        if not self.coding.classes:
            raise AttributeError("a regression has no classes_")
        return self.coding.labels

    def fit(self, rows: EncodedRows, y: object) -> NoReturn:
        raise InputError("a member cannot be fitted again; KGpip.from_json refits the ensemble")

    def output(self, rows: EncodedRows) -> np.ndarray:
        """What the ensemble averages: (rows, classes), or (rows, 1) of standardised values."""
        return self.coding.bounded(self.learner.predict(rows), self.learner.extrapolates_)

    def predict(self, rows: EncodedRows) -> np.ndarray:
        return Calibration().predictions(self.output(rows), self.coding)

    @available_if(lambda self: bool(self.coding.classes))
    def predict_proba(self, rows: EncodedRows) -> np.ndarray:
        return Calibration().probabilities(self.output(rows))

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.coding.classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


@dataclass
class Member:
    """One pipeline of an ensemble: its weight, and its fits on all rows and on the folds."""

    spec: PipelineSpec
    weight: float
    refits: list[Pipeline] = field(default_factory=list)
    fold_fits: list[Pipeline] = field(default_factory=list)

    def weighted(self) -> list[tuple[float, Pipeline]]:
        """The fits with their weights in the whole ensemble. A refit counts double."""
        unit = self.weight / (2 * len(self.refits) + len(self.fold_fits))
        return [(2 * unit, fit) for fit in self.refits] + [(unit, fit) for fit in self.fold_fits]

    def for_tables(self, encoder: TableEncoder, coding: TargetCoding) -> Self:
        """With fits that begin by reading a table, and end in the user's labels or units."""

        def whole(fit: Pipeline) -> Pipeline:
            *steps, (name, learner) = fit.steps
            return Pipeline([("read", encoder), *steps, (name, DecodedLearner(learner, coding))])

        refits, fold_fits = ([*map(whole, fits)] for fits in (self.refits, self.fold_fits))
        return replace(self, refits=refits, fold_fits=fold_fits)


def averaged(members: list[Member], rows: EncodedRows) -> np.ndarray:
    """The output of members that are `for_tables`, on rows that were read once for them all."""
    total: np.ndarray | int = 0
    for member in members:
        for weight, fit in member.weighted():
            _, *steps, learner = (step for _, step in fit.steps)
            prepared = rows
            for step in steps:
                prepared = step.transform(prepared)
            total = total + weight * learner.output(prepared).astype(float)
    return np.asarray(total)
