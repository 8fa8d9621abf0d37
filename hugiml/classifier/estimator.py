"""The scikit-learn estimator."""

import json
from collections.abc import Iterable, Sequence
from copy import copy
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from hugiml.classifier import explain, export
from hugiml.classifier.model import WeightedSum, reselect
from hugiml.classifier.table import Column, as_table, read_values
from hugiml.classifier.training import Settings, Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_LENGTH = {"stepwise": 6, "published": 2}


class HUGIMLClassifier(ClassifierMixin, BaseEstimator):
    """A sparse logistic regression on readable terms that it finds itself.

    Parameters
    ----------
    method : "stepwise" or "published"
        Choose terms by what the model still gets wrong, or all at once by their utility.
    penalty : float
        Stepwise: the evidence that a term needs. Lower values give larger models.
    ridge : float
        Stepwise: the strength of the L2 penalty on the weights.
    max_length : int or None
        The most factors in a pattern (L). None means 6, or 2 for the published method.
    max_units : int
        Stepwise: the most inspection units for each class.
    patterns_only : bool
        Use only terms made of conditions, which are 0 or 1.
    counting : bool
        Stepwise: also try "at least m", "exactly m" and "an odd number" of some conditions.
    top_k : int
        Published: the most patterns, pairs and original columns, each (K).
    min_gain : float
        Published: the information gain in nats that each item of a pattern needs (G).
    class_weight : None, "balanced" or dict
        Class weights for the final fit of the terms' weights.
    n_jobs : int or None
        Threads; -1 means every core. The model does not depend on it.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_ :
        As everywhere in scikit-learn.
    inspection_units_ : int
        The model's size: the conditions and numeric factors of all its terms.
    """

    def __init__(
        self,
        *,
        method: str = "stepwise",
        penalty: float = 0.5,
        ridge: float = 1.0,
        max_length: int | None = None,
        max_units: int = 150,
        patterns_only: bool = False,
        counting: bool = True,
        top_k: int = 100,
        min_gain: float = 1e-3,
        class_weight: str | dict[Any, float] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.penalty = penalty
        self.ridge = ridge
        self.max_length = max_length
        self.max_units = max_units
        self.patterns_only = patterns_only
        self.counting = counting
        self.top_k = top_k
        self.min_gain = min_gain
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame or array. Whole-number weights count as repeated rows."""
        fit_together([self], X, y, sample_weight)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second class, or with more classes of each against the rest."""
        values = self._read(X)
        log_odds = [part.log_odds(values) for part in self._sums]
        return log_odds[0] if len(log_odds) == 1 else np.column_stack(log_odds)

    def predict_proba(self, X: Any) -> np.ndarray:
        log_odds = self.decision_function(X)
        if log_odds.ndim == 1:
            return expit(np.column_stack([-log_odds, log_odds]))
        return softmax(log_expit(log_odds), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        log_odds = self.decision_function(X)
        return self.classes_[(log_odds > 0) * 1 if log_odds.ndim == 1 else log_odds.argmax(axis=1)]

    def term_table(self) -> pd.DataFrame:
        """Each term's text, weight, odds ratio and support, in the data's own units."""
        return explain.term_table(self._readable())

    def removed_terms(self) -> pd.DataFrame:
        """What canonicalisation, the VIF analysis and `without` removed, and why."""
        return explain.removed_table(self._readable())

    def contributions(self, X: Any) -> pd.DataFrame:
        """What the intercept and each term add to each row's `decision_function`."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return explain.contributions(self._readable(), self._read(X), index)

    def plot_terms(self, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """A bar for the weight of each of the `top` most influential terms."""
        return explain.plot_terms(self._readable(), top, ax)

    def plot_contributions(
        self, X: Any, row: int = 0, top: int = 20, ax: "Axes | None" = None
    ) -> "Axes":
        """Bars that add up to the log-odds of the row at position `row`."""
        values = np.ascontiguousarray(self._read(X)[:, [row]])
        return explain.plot_contributions(self._readable(), values, top, ax)

    def without(
        self,
        X: Any,
        y: Any,
        *,
        terms: Iterable[str] = (),
        columns: Iterable[Any] = (),
        sample_weight: Any = None,
    ) -> Self:
        """A copy without these terms, or any term that reads these columns, refitted on X, y."""
        self._check_columns(as_table(X))
        unwanted = explain.find_terms(self._readable(), terms, self._positions(columns))
        training = Training(X, y, sample_weight, self._columns)
        if not np.array_equal(training.classes, self.classes_):
            raise ValueError(f"y must have the classes of the first fit, {self.classes_.tolist()}")
        sums = []
        for target, before in zip(training.targets, self._sums, strict=True):
            selection, removed = reselect(before, unwanted)
            after = training.weigh(training.problem(target), selection, self.class_weight)
            sums.append(WeightedSum(after.intercept, after.parts, removed + after.removed))
        return copy(self)._adopt(self.classes_, self._names, self._columns, sums)

    def to_json(self) -> str:
        """The fitted model as versioned JSON, for `from_json`."""
        return json.dumps(export.encode(self._readable(), self._names, self.get_params()), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The model that `to_json` wrote. No code is loaded or run."""
        model, names, params = export.decode(json.loads(text))
        return cls().set_params(**params)._adopt(model.classes, names, model.columns, model.sums)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> Settings:
        for name, (expected, valid) in _RULES.items():
            if not valid(value := getattr(self, name)):
                raise ValueError(f"{name} must be {expected}, not {value!r}")
        # One Python type for each number, or numba would compile again.
        return Settings(
            self.method,
            float(self.penalty),
            float(self.ridge),
            int(self.max_length or DEFAULT_LENGTH[self.method]),
            int(self.max_units),
            bool(self.patterns_only),
            bool(self.counting),
            int(self.top_k),
            float(self.min_gain),
            self.class_weight,
        )

    def _adopt(
        self,
        classes: np.ndarray,
        names: list[Any] | None,
        columns: Sequence[Column],
        sums: Sequence[WeightedSum],
    ) -> Self:
        self.classes_, self._names, self._columns, self._sums = classes, names, columns, sums
        self.n_features_in_ = len(columns)
        self.inspection_units_ = sum(part.term.units for s in sums for part in s.parts)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _readable(self) -> explain.Model:
        if not hasattr(self, "_sums"):
            raise NotFittedError("This HUGIMLClassifier is not fitted yet: call fit first")
        return explain.Model(self.classes_, self._columns, self._sums)

    def _read(self, X: Any) -> np.ndarray:
        used = set().union(*(part.used_columns for part in self._readable().sums))
        table = as_table(X)
        self._check_columns(table)
        return read_values(table, self._columns, used)

    def _check_columns(self, table: pd.DataFrame | np.ndarray) -> None:
        width = len(self._readable().columns)
        if isinstance(table, pd.DataFrame) and self._names not in (None, table.columns.tolist()):
            raise ValueError(_mismatch(self._names or [], table.columns.tolist()))
        if table.shape[1] != width:
            raise ValueError(
                f"X has {table.shape[1]} features, but HUGIMLClassifier is expecting {width} "
                "features as input"
            )

    def _positions(self, columns: Iterable[Any]) -> set[int]:
        names = self._names or list(range(self.n_features_in_))
        wanted = [columns] if isinstance(columns, str) else list(columns)
        if unknown := [name for name in wanted if name not in names]:
            raise ValueError(f"the model was not fitted on the columns {unknown}")
        return {names.index(name) for name in wanted}


def fit_together(
    estimators: Iterable[HUGIMLClassifier], X: Any, y: Any, sample_weight: Any = None
) -> list[HUGIMLClassifier]:
    """Fit classifiers in place, sharing work. Each ends exactly as its own `fit` would leave it."""
    estimators = list(estimators)
    settings = [estimator._settings() for estimator in estimators]
    threads = max((effective_n_jobs(e.n_jobs) for e in estimators if e.n_jobs), default=1)
    training = Training(X, y, sample_weight)
    return [
        estimator._adopt(training.classes, training.names, training.columns, sums)
        for estimator, sums in zip(estimators, training.fit(settings, threads), strict=True)
    ]


def _mismatch(fitted: list[Any], given: list[Any]) -> str:
    """Worded as in scikit-learn, whose users and checks look for these phrases."""
    message = "The feature names should match those that were passed during fit.\n"
    unseen, missing = set(given) - set(fitted), set(fitted) - set(given)
    for heading, names in ("unseen at fit time", unseen), (_NOW_MISSING, missing):
        if names:
            listed = "".join(f"- {name}\n" for name in sorted(names, key=str)[:5])
            message += f"Feature names {heading}:\n{listed}"
    if not unseen and not missing:
        message += "Feature names must be in the same order as they were in fit.\n"
    return message


_NOW_MISSING = "seen at fit time, yet now missing"
_POSITIVE = "a positive number", lambda v: isinstance(v, Real) and 0 < float(v) < np.inf
_COUNT = "a positive integer", lambda v: isinstance(v, Integral) and int(v) > 0
_FLAG = "True or False", lambda v: isinstance(v, bool | np.bool_)
_RULES = {
    "method": ("'stepwise' or 'published'", lambda v: isinstance(v, str) and v in DEFAULT_LENGTH),
    "penalty": _POSITIVE,
    "ridge": _POSITIVE,
    "max_length": ("None or a positive integer", lambda v: v is None or _COUNT[1](v)),
    "max_units": _COUNT,
    "patterns_only": _FLAG,
    "counting": _FLAG,
    "top_k": _COUNT,
    "min_gain": ("a number, at least 0", lambda v: isinstance(v, Real) and float(v) >= 0),
    "class_weight": (
        "None, 'balanced' or a dict",
        lambda v: v is None or isinstance(v, dict) or (isinstance(v, str) and v == "balanced"),
    ),
    "n_jobs": ("None or an integer other than 0", lambda v: v is None or (type(v) is int and v)),
}
