"""FLAML with a fixed list of learners, and with time kept back to refit its best on all rows."""

import math
from time import perf_counter
from typing import Self

import numpy as np
import pandas as pd
from flaml.automl import AutoML
from flaml.config import CV_HOLDOUT_THRESHOLD, SMALL_LARGE_THRES
from sklearn.model_selection import TimeSeriesSplit

from hugiml.metrics import Classes, Metric, output_of

# FLAML's defaults, without CatBoost, which it would add wherever that happens to be installed.
_REGRESSORS = ("lgbm", "rf", "xgboost", "extra_tree", "xgb_limitdepth", "sgd")
_CLASSIFIERS = (*_REGRESSORS, "lrl1")
# Of the budget. Under cross-validation a refit takes only a quarter of a trial's time.
_REFIT_SHARES = {"cv": 0.1, "holdout": 0.2}
_LEAST_REFIT_SECONDS = 0.1
# FLAML 2.8 crashes when it refits a forest against the clock. The search has bounded its size.
_FORESTS = ("rf", "extra_tree")
_NO_LIMIT = -1
_FOLDS = {"cv": 5, "holdout": 10}  # as FLAML has them; a holdout is the first


class _Splits(list[tuple[np.ndarray, np.ndarray]]):
    """Pairs of training and held-out rows, as a splitter."""

    def split(self, X: object) -> Self:
        return self

    def get_n_splits(self) -> int:
        return len(self)


class Flaml:
    def __init__(
        self,
        task: str,
        budget_seconds: float,
        seed: int,
        metric: Metric,
        positive: object = None,
        cores: int = 1,
    ) -> None:
        self._seconds, self._seed = budget_seconds, seed
        self._metric, self._positive = metric, positive
        self._is_regression = task == "regression"
        self._learners = list(_REGRESSORS if self._is_regression else _CLASSIFIERS)
        self._settings = {
            "task": "regression" if self._is_regression else "classification",
            "metric": self._loss,
            "seed": seed,
            "n_jobs": cores,
            "verbose": 0,
        }

    def fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
    ) -> Self:
        deadline = perf_counter() + self._seconds
        table, target = _numbered(X), self._coded(y)
        weights: dict = {} if sample_weight is None else {"sample_weight": sample_weight}
        method = _validation_method(X, self._seconds)
        given = {"X_train": table, "y_train": target, **weights}
        if sample_weight is not None or groups is not None or time is not None:
            given = _with_own_splits(given, self._splits(target, groups, time, method), method)
        kept_back = _REFIT_SHARES[method] * self._seconds
        search = self._automl = AutoML(
            estimator_list=self._learners,
            eval_method=method,
            time_budget=self._seconds - kept_back,
            train_time_limit=0.9 * kept_back if method == "holdout" else math.inf,
            retrain_full=False,
            **self._settings,
        )
        search.fit(**given)
        best, settings = search.best_estimator or self._learners[0], search.best_config or {}
        # After cross-validation it always refits. After a holdout it would often skip that.
        if method == "holdout" or search.best_estimator is None:
            left = max(deadline - perf_counter(), _LEAST_REFIT_SECONDS)
            self._automl = AutoML(
                estimator_list=[best],
                starting_points={best: settings} if settings else "static",
                max_iter=1,
                eval_method="holdout",
                time_budget=_NO_LIMIT if best in _FORESTS else left,
                **self._settings,
            )
            # Given rows to validate on, it trains on all of the others. It never scores these.
            unused = {"X_val": table[:1], "y_val": target[:1]}
            self._automl.fit(table, target, split_type="time", **unused, **weights)
        self.pipeline_ = {
            "steps": [],
            "learner": best,
            "hyperparameters": settings,
            "learners": self._learners,
            "validation": method,
        }
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        predicted = np.asarray(self._automl.predict(_numbered(X)))
        return predicted if self._classes is None else self.classes_[predicted.astype(int)]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._automl.predict_proba(_numbered(X))

    def _coded(self, y: pd.Series) -> np.ndarray:
        self._classes = None
        if self._is_regression:
            return y.to_numpy(float)
        self.classes_, codes = np.unique(y.to_numpy(), return_inverse=True)
        self._classes = Classes.of(self.classes_, self._positive)
        return codes

    def _splits(
        self, y: np.ndarray, groups: np.ndarray | None, time: np.ndarray | None, method: str
    ) -> _Splits:
        """FLAML's own splits by time or group, or with weights, can leave a class out of training.

        That stops XGBoost. So here a class that only the held-out rows have lends one of them.
        """
        count, random = _FOLDS[method], np.random.default_rng(self._seed)
        if time is not None:
            order = np.argsort(time, kind="stable")
            pairs = [(order[a], order[b]) for a, b in TimeSeriesSplit(count).split(order)][::-1]
        else:
            units = (
                np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
            )
            part = random.permutation(units.max() + 1)[units] % count
            pairs = [
                (np.flatnonzero(part != p), np.flatnonzero(part == p)) for p in np.unique(part)
            ]
        splits = _Splits()
        for train, held in pairs:
            train = random.permutation(train)  # FLAML samples the first rows
            if not self._is_regression:
                rows = np.concatenate([train, held, np.arange(len(y))])
                firsts = rows[np.unique(y[rows], return_index=True)[1]]
                train = np.concatenate([firsts, train[~np.isin(train, firsts)]])
            splits.append((train, held))
        return splits

    def _loss(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        estimator: object,
        labels: object,
        X_train: object,
        y_train: object,
        weights: np.ndarray | None = None,
        *others: object,
    ) -> tuple[float, dict[str, float]]:
        """The metric as FLAML takes one: a distance from the best, and facts to log."""
        metric, classes = self._metric, self._classes
        meanings = None if classes is None else classes.labels
        output = output_of(estimator, metric.methods(classes)[-1], X, classes, meanings)
        truth = y if meanings is None else meanings[np.asarray(y, int)]
        try:
            score = metric.score(truth, output, classes, weights)
        except ValueError:  # as FLAML treats a model that predicts NaN or the like
            return math.inf, {}
        # A fold on which the metric is undefined counts the same for every trial.
        return (0.0 if math.isnan(score) else metric.sign * ((metric.best or 0) - score)), {}


def _with_own_splits(given: dict[str, np.ndarray], splits: _Splits, method: str) -> dict:
    """The arguments of FLAML's `fit`, changed so that it validates on these splits."""
    if method == "cv":
        return {**given, "split_type": splits}
    train, held = splits[0]
    names = {"X_train": "X_val", "y_train": "y_val", "sample_weight": "sample_weight_val"}
    return {
        **{name: part.take(train, axis=0) for name, part in given.items()},
        **{names[name]: part.take(held, axis=0) for name, part in given.items()},
        "split_type": "time",  # so that it leaves the rows in this order
    }


def _validation_method(X: pd.DataFrame, seconds: float) -> str:
    """FLAML's own rule, which must be known beforehand to keep the right time back."""
    is_small = X.size / 0.9 < SMALL_LARGE_THRES * seconds / 3600 and len(X) < CV_HOLDOUT_THRESHOLD
    return "cv" if is_small else "holdout"


def _numbered(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM and XGBoost refuse punctuation in a column's name."""
    names = [f"x{position}" for position in range(X.shape[1])]
    # scikit-learn 1.6 cannot select columns by an index of pandas 3's strings.
    return X.set_axis(pd.Index(names, dtype=object), axis="columns")
