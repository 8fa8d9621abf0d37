"""The general path, which every shortcut must equal: a plain fit of each candidate."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from sklearn.pipeline import Pipeline

from hugiml.estimators import Estimator, final_step
from hugiml.metrics import Classes, Method, Metric, output_of
from hugiml.nested_cv import pipelines
from hugiml.nested_cv.catboost_input import ThreadBoundCatBoost, catboost_part, filled, is_catboost
from hugiml.nested_cv.early_stopping import validation_arguments
from hugiml.nested_cv.label_codes import check_named_labels, coded, meanings_for
from hugiml.nested_cv.rows import Features, PreparedSplit, Rows, TrainingPart
from hugiml.nested_cv.weights import fit_weighted

E = TypeVar("E")  # the kind of estimator that a fitter is for


@dataclass(frozen=True)
class Scoring:
    """A metric on one table. `classes` holds the user's own labels, and is None for regression."""

    metric: Metric
    classes: Classes | None

    def method(self, model: object) -> Method:
        return self.metric.method_of(model, self.classes)

    def score(self, rows: Rows, output: np.ndarray) -> float:
        return self.metric.score(rows.y, output, self.classes, rows.weights)


def fit_model(estimator: Estimator, part: TrainingPart) -> np.ndarray | None:
    """A plain fit, in place. If the model got codes for labels, gives the label of each code."""
    check_named_labels(estimator, part)
    final = final_step(estimator)
    if part.stopping is not None or is_catboost(final) or meanings_for(final, part) is not None:
        # What the last step gets then depends on the rows and columns that reach it.
        while isinstance(estimator, Pipeline):
            part = pipelines.fit_steps(estimator.steps[:-1], part)
            name, estimator = estimator.steps[-1]
            part = replace(part, fit_params=pipelines.parameters_of(name, part.fit_params))
    meanings = meanings_for(estimator, part)
    if meanings is not None:
        part = coded(estimator, part, meanings)
    if is_catboost(estimator):
        part = catboost_part(estimator, part)
    ours = {} if part.stopping is None else validation_arguments(estimator, part.stopping)
    fit_weighted(estimator, part.rows, ours | dict(part.fit_params))
    return meanings


def model_output(
    fitted: object,
    method: Method,
    X: Features,
    classes: Classes | None,
    meanings: np.ndarray | None,
) -> np.ndarray:
    """`output_of`, with what CatBoost needs besides."""
    if is_catboost(final_step(fitted)):
        while isinstance(fitted, Pipeline):
            X, fitted = pipelines.transformed(fitted.steps[:-1], X), fitted.steps[-1][1]
        X = filled(X)
        if type(fitted).__module__.startswith("catboost."):  # a subclass may take no keywords
            fitted = ThreadBoundCatBoost(fitted)  # type: ignore[arg-type]
    return output_of(fitted, method, X, classes, meanings)


class Fitter(Generic[E]):
    """Fits candidates on one split. This is the general path; a shortcut is a subclass."""

    name = "general"

    def __init__(self, split: PreparedSplit, scoring: Scoring) -> None:
        self.training, self.test = split
        self.train = self.training.rows
        self.scoring, self.classes = scoring, scoring.classes

    def outputs(self, family: Sequence[E]) -> list[np.ndarray]:
        """What the metric would get on the test rows from each candidate's plain fit."""
        outputs = []
        for candidate in family:
            # Copies, because an estimator may write to its input.
            fitted, part = deepcopy((candidate, self.training))
            meanings = fit_model(fitted, part)  # type: ignore[arg-type]
            outputs.append(self.output(fitted, deepcopy(self.test.X), meanings))
        return outputs

    def output(self, fitted: object, X: Features, meanings: np.ndarray | None = None) -> np.ndarray:
        method = self.scoring.method(fitted)
        return model_output(fitted, method, X, self.classes, meanings)
