"""KGpip as a scikit-learn estimator."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import f1_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hugiml.errors import InputError, unknown_name
from hugiml.kgpip import description
from hugiml.kgpip.advice import STRATEGIES, advise
from hugiml.kgpip.description import EnsembleDescription
from hugiml.kgpip.folds import SearchFolds, bounded
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.members import Member, Refitting, fitted
from hugiml.kgpip.pipelines import lean, steps_for
from hugiml.kgpip.search import PipelineSearch
from hugiml.kgpip.sizing import sizes_for
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.table import EncodedRows, ReadingBounds, TableEncoder
from hugiml.kgpip.target import EncodedTarget
from hugiml.kgpip.thresholds import class_factors

_USED_SHARE = 0.96
_ADVICE_SECONDS = 0.5
_FEWEST_ROWS = 5
_PREDICTED_CELLS = 4_000_000  # at a time


class KGpip(BaseEstimator):
    """Finds and fits an ensemble of pipelines within `time_budget` seconds, on one core.

    It maximises macro F1 or R². `task` is "binary", "multiclass", "classification", "regression",
    or None to tell from y. `knowledge` is a file that `hugiml` trained, in place of the shipped
    one. `strategy` says where the skeletons come from: "generator", "portfolio" or "random".
    With `withhold`, whatever was learned from the table being fitted is left out. A `pipeline`,
    as `from_json` sets it, is fitted without a search.
    """

    def __init__(
        self,
        task: str | None = None,
        time_budget: float = 60.0,
        random_state: int | np.random.RandomState | None = 0,
        *,
        knowledge: str | Path | None = None,
        strategy: str = "generator",
        withhold: bool = True,
        pipeline: dict[str, Any] | None = None,
    ) -> None:
        self.task = task
        self.time_budget = time_budget
        self.random_state = random_state
        self.knowledge = knowledge
        self.strategy = strategy
        self.withhold = withhold
        self.pipeline = pipeline

    @classmethod
    def from_json(cls, source: str | bytes | dict[str, Any]) -> Self:
        """An unfitted estimator that refits the described pipeline, however long that takes."""
        chosen = description.parse(description.decoded(source))
        return cls(chosen.task, pipeline=chosen.data())

    def to_json(self) -> str:
        check_is_fitted(self)
        return json.dumps(self.pipeline_, indent=2)

    def fit(self, X: Any, y: Any) -> Self:
        started = now()
        self._check_parameters()
        table, target = _as_table(X), EncodedTarget(y, self.task)
        _check_training_data(table, target)
        self.__dict__.pop("pipeline_", None)  # a fit that fails leaves the estimator unfitted
        self.neighbours_: list[str] = []
        self.withheld_: list[str] = []
        self.trials_: list[dict[str, Any]] = []
        with lean():
            if self.pipeline is None:
                seed, reading = self._search(table, target, started)
            else:
                seed, reading = self._refit(table, target)
        self._remember(table, target)
        labels = map(str, getattr(self, "classes_", ()))
        factors = dict(zip(labels, self._factors.tolist(), strict=True))
        members = [(member.spec, member.weight) for member in self.members_]
        self.pipeline_ = EnsembleDescription(target.task, seed, reading, members, factors).data()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Values, or the classes that maximise macro F1, which favours the rarer ones."""
        parts = self._averaged(X)
        if self.task_ == "regression":
            return np.vstack(list(parts))[:, 0].astype(float) * self._scale + self._centre
        return self.classes_[np.concatenate([(part * self._factors).argmax(1) for part in parts])]

    @available_if(lambda self: self._known_task() != "regression")
    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = np.vstack(list(self._averaged(X)), dtype=float)
        return probabilities / probabilities.sum(1, keepdims=True)

    def score(self, X: Any, y: Any) -> float:
        """Macro F1, or R²."""
        predicted = self.predict(X)
        if self.task_ == "regression":
            return float(r2_score(y, predicted))
        return float(f1_score(y, predicted, average="macro"))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.non_deterministic = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        if self._known_task() == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        elif self._known_task():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=self.task != "binary")
        return tags

    def _known_task(self) -> str | None:
        return self.task or getattr(self, "task_", None)

    def _check_parameters(self) -> None:
        budget = self.time_budget
        if not isinstance(budget, Real) or not 0 < budget < math.inf:
            raise InputError(f"time_budget must be a positive number of seconds, not {budget!r}")
        if self.strategy not in STRATEGIES:
            raise unknown_name("strategy", str(self.strategy), STRATEGIES)

    def _search(
        self, table: pd.DataFrame, target: EncodedTarget, started: float
    ) -> tuple[int, ReadingBounds]:
        seed = int(check_random_state(self.random_state).randint(2**30))
        sizes = sizes_for(table, target.classes, self.time_budget)
        limits = TimeLimits(started + _USED_SHARE * self.time_budget, sizes.row_seconds)
        rows, y = self._read(table, target, sizes.reading, sizes.read_rows, seed)
        explored = slice(sizes.explored_rows)
        folds = SearchFolds(rows[explored], y[explored], target.classes, seed)
        search = PipelineSearch(folds, limits, len(y) / len(folds.train[0]))
        if limits.left > _ADVICE_SECONDS:
            advice = advise(
                table,
                target.column,
                target.task,
                seed=seed,
                knowledge=self.knowledge,
                strategy=self.strategy,
                withhold=self.withhold,
            )
            self.neighbours_, self.withheld_ = advice.neighbours, advice.withheld
            search.explore(advice.suggestions)
        search.deepen()
        self._factors = np.ones(0)
        if target.classes:
            self._factors = class_factors(search.held_out_predictions(), folds.truth(search.depth))
        self.members_, self.trials_ = Refitting(search, rows, y).run(), search.history
        return seed, sizes.reading

    def _refit(self, table: pd.DataFrame, target: EncodedTarget) -> tuple[int, ReadingBounds]:
        chosen = description.parse(self.pipeline)
        rows, y = self._read(table, target, chosen.reading, len(table), chosen.seed)
        total, self.members_ = sum(weight for _, weight in chosen.members), []
        for spec, weight in chosen.members:
            spec = replace(spec, steps=steps_for(Skeleton(spec.steps, spec.learner), rows))
            pipeline = fitted(spec, rows, y, target.classes, chosen.seed)
            self.members_.append(Member(spec, round(weight / total, 6), [pipeline]))
        self._factors = np.array([chosen.factors.get(str(label), 1.0) for label in target.labels])
        return chosen.seed, chosen.reading

    def _read(
        self,
        table: pd.DataFrame,
        target: EncodedTarget,
        reading: ReadingBounds,
        count: int,
        seed: int,
    ) -> tuple[EncodedRows, np.ndarray]:
        """Shuffled rows, so that the first so many are always a fair sample."""
        order = np.random.default_rng(seed).choice(len(table), count, replace=False)
        sample, y = table.iloc[order], target.y[order]
        self._encoder = TableEncoder(reading).fit(sample, y, target.classes)
        return self._encoder.transform(sample), y

    def _remember(self, table: pd.DataFrame, target: EncodedTarget) -> None:
        self.task_, self.n_features_in_ = target.task, table.shape[1]
        for stale in ("classes_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if all(isinstance(name, str) for name in table.columns):
            self.feature_names_in_ = table.columns.to_numpy(object)
        if target.classes:
            self.classes_ = target.labels
        else:
            self._centre, self._scale = target.centre, target.scale
        self._extremes = np.array([target.y.min(), target.y.max()])

    def _averaged(self, X: Any) -> Iterator[np.ndarray]:
        """The ensemble's output, for some rows at a time."""
        check_is_fitted(self)
        table = self._aligned(_as_table(X), named=isinstance(X, pd.DataFrame))
        step = _PREDICTED_CELLS // (min(table.shape[1], 1000) + len(self._factors) + 50)
        return (self._output(table.iloc[at : at + step]) for at in range(0, len(table), step))

    def _output(self, table: pd.DataFrame) -> np.ndarray:
        with lean():
            rows, classes = self._encoder.transform(table), len(self._factors)
            total = np.zeros((len(rows), max(classes, 1)), np.float32)
            for member in self.members_:
                for weight, pipeline in member.weighted():
                    total += weight * bounded(pipeline.predict(rows), self._extremes, classes)
        return total

    def _aligned(self, table: pd.DataFrame, named: bool) -> pd.DataFrame:
        names = list(getattr(self, "feature_names_in_", ()))
        if named and names and list(table.columns) != names:
            if missing := [name for name in names if name not in table.columns]:
                raise InputError(f"X lacks columns that it had in training: {missing[:5]}")
            table = table[names]
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but KGpip is expecting"
                f" {self.n_features_in_} features as input"
            )
        return table


def _as_table(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise InputError("KGpip takes a dense table, not a sparse matrix; give text as text")
    if not isinstance(X, pd.DataFrame):
        values = np.asarray(X, dtype=object if isinstance(X, list) else None)
        if values.ndim != 2:
            raise InputError(f"X must be 2D, not of shape {values.shape}. Reshape your data")
        X = pd.DataFrame(values, copy=False)
    if X.empty:
        raise InputError(f"X is empty: its shape is {X.shape}")
    kinds = set(X.dtypes)
    if any(dtype.kind == "c" for dtype in kinds):
        raise InputError("Complex data not supported")
    return X.infer_objects() if np.dtype(object) in kinds else X


def _check_training_data(table: pd.DataFrame, target: EncodedTarget) -> None:
    if len(table) != len(target.y):
        raise InputError(f"X has {len(table)} rows, but y has {len(target.y)}")
    if len(table) < _FEWEST_ROWS:
        raise InputError(f"X has {len(table)} samples, and KGpip needs at least {_FEWEST_ROWS}")
    if target.classes == 1:
        raise InputError(f"y has only one class, {target.labels.tolist()[0]!r}")
