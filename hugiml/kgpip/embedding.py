"""A table as a short vector, computed from its content alone."""

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import rankdata
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.tree import ExtraTreeRegressor

from hugiml.columns import NUMERIC, Schema, text_columns

TASKS = ("binary", "multiclass", "regression")

# Each feature's say in the distance between two tables.
FEATURES = {
    "rows": 2.0,
    "columns": 1.0,
    "categorical share": 1.0,
    "text share": 1.0,
    "missing share": 0.5,
    "numeric skew": 0.5,
    "numeric levels": 0.5,
    "numeric correlation": 0.5,
    "category levels": 0.5,
    "text words": 0.5,
    "regression": 1.5,
    "classes": 0.5,
    "target imbalance": 0.5,
    "least error": 1.0,
    "ranks against linear": 1.0,
    "kernel against linear": 1.5,
    "trees against linear": 2.0,
    "trees against kernel": 1.5,
}

_ROWS = 600
_TEXT_ROWS = 150
_TREES = 24
_MOST_CLASSES = 8
_MOST_LEVELS = 8
_MOST_INDICATORS = 80


def excerpt(
    X: pd.DataFrame, y: pd.Series, most_rows: int = 4000, most_columns: int = 64
) -> pd.DataFrame:
    """Random rows, in random order, of random columns and, last, the target."""
    rng = np.random.default_rng(0)
    rows = rng.choice(len(X), min(len(X), most_rows), replace=False)
    places = np.sort(rng.permutation(X.shape[1])[:most_columns])
    columns = [*(X.iloc[:, place] for place in places), y]
    return pd.DataFrame({n: column.array.take(rows) for n, column in enumerate(columns)})


def embed(table: pd.DataFrame, shape: tuple[int, int], task: str) -> np.ndarray:
    """The FEATURES of an excerpt from a table of the given shape."""
    X, y = table.iloc[:_ROWS, :-1], table.iloc[:_ROWS, -1]
    text = X[text_columns(X.head(_TEXT_ROWS))]
    schema = Schema.learn(X)
    positions = schema.positions(*NUMERIC)
    numeric = pd.DataFrame(schema.numbers(X, positions), columns=X.columns[positions])
    categorical = X.drop(columns=[*text, *numeric])
    numbers = _filled(numeric.to_numpy(float, na_value=np.nan))
    scaled, ranks = _standardised(numbers), _standardised(rankdata(numbers, axis=0))
    levels = min(_MOST_INDICATORS // max(categorical.shape[1], 1), _MOST_LEVELS)
    indicators = [_indicators(column, levels) for _, column in categorical.items()]
    if task == "regression":
        target = _standardised(_filled(y.to_numpy(float, na_value=np.nan)[:, None]))
    else:
        target = _indicators(y, _MOST_CLASSES)
    features = {
        "rows": np.log(shape[0]),
        "columns": np.log(shape[1]),
        "categorical share": categorical.shape[1] / X.shape[1],
        "text share": np.sqrt(text.shape[1] / X.shape[1]),
        "missing share": np.sqrt(X.isna().to_numpy().mean()),
        "numeric skew": _mean(_skew(scaled)),
        "numeric levels": _mean(np.log1p(numeric.nunique())),
        "numeric correlation": _mean(np.abs(np.triu(ranks.T @ ranks, 1)).max(0, initial=0))
        / len(X),
        "category levels": np.log1p(max(categorical.nunique(), default=0)),
        "text words": np.log1p(_mean([_words(column) for _, column in text.items()])),
        "regression": task == "regression",
        "classes": 0 if task == "regression" else np.log(max(y.nunique(), 2) / 2),
        "target imbalance": _mean(_skew(_standardised(target))),
        **_landmarks(np.hstack([scaled, *indicators]), np.hstack([ranks, *indicators]), target),
    }
    return np.array([features[name] for name in FEATURES], float)


def _landmarks(scaled: np.ndarray, ranks: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """How quick stand-ins for the learners fare, each on rows that it was not fitted to."""
    target = target - target.mean(axis=0)
    if not scaled.shape[1] or not target.any():
        linear = ranked = kernel = trees = 0.0
    else:
        distances = euclidean_distances(scaled, squared=True)
        linear, ranked, kernel, trees = (
            np.log(0.01 + min((residuals**2).sum() / (target**2).sum(), 1))
            for residuals in (
                _linear_residuals(scaled, target),
                _linear_residuals(ranks, target),
                _kernel_residuals(np.exp(-distances / (distances.mean() or 1)), target),
                _tree_residuals(ranks, target),
            )
        )
    return {
        "least error": min(linear, ranked, kernel, trees),
        "ranks against linear": _squashed(ranked - linear),
        "kernel against linear": _squashed(kernel - linear),
        "trees against linear": _squashed(trees - linear),
        "trees against kernel": _squashed(trees - kernel),
    }


def _linear_residuals(X: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Of ridge regression, leaving one row out."""
    X = X - X.mean(axis=0)
    solved = np.linalg.solve(X.T @ X + X.shape[1] ** 0.5 * np.eye(X.shape[1]), X.T)
    return (target - X @ (solved @ target)) / (1 - (X * solved.T).sum(axis=1))[:, None]


def _kernel_residuals(kernel: np.ndarray, target: np.ndarray) -> np.ndarray:
    identity = np.eye(len(kernel))
    inverse = cho_solve(cho_factor(kernel + 0.3 * identity), identity)
    return inverse @ target / np.diag(inverse)[:, None]


def _tree_residuals(X: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each row is left out of a third of the trees."""
    X, predicted = X.astype(np.float32), np.zeros_like(target)
    share = float(min(12 / X.shape[1], 1))
    for seed in range(_TREES):
        out = np.arange(len(X)) % 3 == seed % 3
        tree = ExtraTreeRegressor(max_features=share, min_samples_leaf=2, random_state=seed)
        tree.fit(X[~out], target[~out], check_input=False)
        predicted[out] += tree.predict(X[out], check_input=False).reshape(-1, target.shape[1])
    return target - predicted * 3 / _TREES


def _filled(numbers: np.ndarray) -> np.ndarray:
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, 0).clip(-1e100, 1e100)
    return np.where(known, numbers, numbers.sum(axis=0) / known.sum(axis=0).clip(1))


def _standardised(numbers: np.ndarray) -> np.ndarray:
    varies = np.ptp(numbers, axis=0) > 1e-100
    return varies * (numbers - numbers.mean(axis=0)) / np.where(varies, numbers.std(axis=0), 1)


def _indicators(column: pd.Series, most: int) -> np.ndarray:
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:most]
    return (codes[:, None] == commonest).astype(float)


def _skew(standardised: np.ndarray) -> np.ndarray:
    return np.log1p(np.abs((standardised * standardised**2).mean(axis=0)))


def _words(column: pd.Series) -> float:
    return float(column.dropna().astype(str).str.count(" ").mean() + 1)


def _squashed(gap: float) -> float:
    """Small gaps between errors tell nearly as much as large ones."""
    return float(np.arcsinh(10 * gap))


def _mean(values: np.ndarray | pd.Series | list[float]) -> float:
    return float(np.mean(values)) if len(values) else 0.0
