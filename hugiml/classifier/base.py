"""What the classifier and the regressor share: fitting, and the ways to read a model."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from numbers import Integral, Real
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from hugiml.classifier import explain, export, plots, reasons, sql
from hugiml.classifier.model import TermModel
from hugiml.classifier.monotone import Constraints
from hugiml.classifier.proposals import PathSettings
from hugiml.classifier.training import LINKS, FitSettings, Training
from hugiml.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEPWISE_LENGTH = 6


class BaseHUGIML(BaseEstimator):
    """A sparse weighted sum of readable terms, for any loss."""

    penalty: float
    ridge: float
    max_length: int | None
    max_units: int
    patterns_only: bool
    counting: bool
    monotonic_cst: Constraints
    frequency_weights: bool
    n_jobs: int | None

    def term_table(self) -> pd.DataFrame:
        """Each term's text, weight and support in the data's own units, then the intercept."""
        return explain.term_table(self._fitted())

    def weight_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each term's weight with a confidence interval that allows for its selection.

        The interval is for the weight that the term would get beside the others on unlimited data.
        """
        return explain.interval_table(self._fitted(), level)

    def removed_terms(self) -> pd.DataFrame:
        """What canonicalisation, the VIF analysis and `without` removed, and why."""
        return explain.removed_table(self._fitted())

    def contributions(self, X: object) -> pd.DataFrame:
        """What the intercept and each term add to each row's score."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return explain.contributions(self._fitted(), self._read(X), index)

    def reasons(self, X: object, top: int | None = 4, toward: Hashable = None) -> pd.DataFrame:
        """The columns that most move each row's score from an average row's, with its own values.

        Parameters
        ----------
        top : int or None
            The most reasons for a row. With None, a row's effects add up to its whole distance.
        toward : a class, or for regression "higher" or "lower"
            Give only the reasons that push this way. By default a classifier explains the class
            that it predicts, and a regressor gives the largest effects of either sign.

        Examples
        --------
        >>> model.reasons(applicants, toward="bad")  # doctest: +SKIP
        """
        model = self._fitted()
        frame = model.schema.align(X, type(self).__name__, exact=True)
        return reasons.reason_table(model, frame, self._read(frame), top, toward)

    def plot_terms(self, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """A bar for the weight of each of the `top` most influential terms."""
        return plots.plot_terms(self._fitted(), top, ax)

    def plot_contributions(
        self, X: object, row: int = 0, top: int = 20, ax: "Axes | None" = None
    ) -> "Axes":
        """Bars that add up to the score of the row at position `row`."""
        return plots.plot_contributions(self._fitted(), self._read(X), row, top, ax)

    def plot_feature(
        self, column: Hashable, label: Hashable = None, ax: "Axes | None" = None
    ) -> "Axes":
        """What this column adds to the score, on average over the others, with a 95% band.

        `label` picks a class. By default it is the second of two, and with more each has a line.
        """
        model = self._fitted()
        return plots.plot_feature(model, model.position(column), label, ax)

    def to_sql(
        self,
        table: str | Sequence[str],
        keep: Iterable[str] = (),
        dialect: str | None = None,
        offset: str | None = None,
    ) -> str:
        """A SELECT statement that gives the model's output for each row of a table.

        It has `prediction`, and for a classifier `p_LABEL` for each class.

        Parameters
        ----------
        table : str, or a schema's and a table's name
        keep : names of columns to pass through, such as a key
        dialect : "sqlite" or "duckdb"
            Needed only if the model reads dates or durations.
        offset : the column that holds the offset, if the model was fitted with one

        Examples
        --------
        >>> connection.execute(model.to_sql("applicants", keep=["id"]))  # doctest: +SKIP
        """
        return sql.select(self._fitted(), table, keep, dialect, offset)

    def without(
        self,
        X: object,
        y: ArrayLike,
        *,
        terms: Iterable[str] = (),
        columns: Iterable[Hashable] = (),
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """A copy without these terms, or any term that reads these columns, refitted on X, y."""
        model = self._fitted()
        if model.has_offset != (offset is not None):
            raise InputError("give an offset if, and only if, the model was fitted with one")
        names = [columns] if isinstance(columns, str) else columns
        unwanted = explain.find_terms(model, terms, {model.position(name) for name in names})
        frame = model.schema.align(X, type(self).__name__, exact=True)
        training = Training(frame, y, sample_weight, offset, *self._reading(), model.columns)
        return copy(self)._adopt(training.refit(model, unwanted, self._settings()))

    def to_json(self) -> str:
        """The fitted model as versioned JSON, for `from_json`."""
        return json.dumps(export.encode(self._fitted(), self.get_params()), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The model that `to_json` wrote. No code is loaded or run."""
        estimator = cls()
        try:
            data = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(
                f"from_json takes the whole text of an export, not a file's name or a part: {error}"
            ) from None
        model, params = export.decode(data, is_classifier(estimator))
        return estimator.set_params(**params)._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _reading(self) -> tuple[str, bool]:
        """The name of the loss, and whether weights are numbers of rows."""
        return getattr(self, "loss", "log_loss"), bool(self.frequency_weights)

    def _settings(self) -> FitSettings:
        for name, value in vars(self).items():
            if name in _RULES and not _RULES[name][1](value):
                raise InputError(f"{name} must be {_RULES[name][0]}, not {value!r}")
        # One Python type for each number, or numba would compile again.
        search = PathSettings(
            float(self.ridge),
            int(self.max_length or STEPWISE_LENGTH),
            int(self.max_units),
            bool(self.patterns_only),
            bool(self.counting),
            background=not self.patterns_only,
        )
        return FitSettings(search, float(self.penalty), self.monotonic_cst, None)

    def _adopt(self, model: TermModel) -> Self:
        self._model = model
        self.n_features_in_ = len(model.columns)
        self.inspection_units_ = sum(part.term.units for s in model.sums for part in s.parts)
        self.__dict__.pop("feature_names_in_", None)
        if (names := model.schema.feature_names) is not None:
            self.feature_names_in_ = names
        if len(model.classes):
            self.classes_ = model.classes
        return self

    def _fitted(self) -> TermModel:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._model

    def _read(self, X: object) -> np.ndarray:
        return self._fitted().read(X, type(self).__name__)


Fitted = TypeVar("Fitted", bound=BaseHUGIML)


def fit_together(
    estimators: Iterable[Fitted],
    X: object,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> list[Fitted]:
    """Fit estimators in place, sharing work. Each ends exactly as its own `fit` would leave it."""
    estimators = list(estimators)
    if offset is not None and any(map(is_classifier, estimators)):
        raise InputError("only HUGIMLRegressor takes an offset")
    settings = {id(estimator): estimator._settings() for estimator in estimators}
    threads = max((effective_n_jobs(e.n_jobs) for e in estimators if e.n_jobs), default=1)
    for reading in dict.fromkeys(estimator._reading() for estimator in estimators):
        alike = [estimator for estimator in estimators if estimator._reading() == reading]
        training = Training(X, y, sample_weight, offset, *reading)
        models = training.fit([settings[id(estimator)] for estimator in alike], threads)
        for estimator, model in zip(alike, models, strict=True):
            estimator._adopt(model)
    return estimators


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def _one_of(*names: str) -> tuple[str, Callable[[object], bool]]:
    return " or ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names


_POSITIVE = "a positive number", lambda v: isinstance(v, Real) and 0 < float(v) < np.inf
_FLAG = "True or False", lambda v: isinstance(v, bool | np.bool_)
_RULES: dict[str, tuple[str, Callable[[object], bool]]] = {
    "method": _one_of("stepwise", "published"),
    "loss": _one_of(*(name for name, link in LINKS.items() if link != "logit")),
    "penalty": _POSITIVE,
    "ridge": _POSITIVE,
    "max_length": ("None or a positive integer", lambda v: v is None or _is_count(v)),
    "max_units": ("a positive integer", _is_count),
    "patterns_only": _FLAG,
    "counting": _FLAG,
    "frequency_weights": _FLAG,
    "top_k": ("a positive integer", _is_count),
    "min_gain": ("a number, at least 0", lambda v: isinstance(v, Real) and float(v) >= 0),
    "class_weight": (
        "None, 'balanced' or a dict",
        lambda v: v is None or isinstance(v, dict) or (isinstance(v, str) and v == "balanced"),
    ),
    "n_jobs": (
        "None or an integer other than 0",
        lambda v: v is None or (type(v) is int and v != 0),
    ),
}
