"""A shortcut is used only after it has matched plain fits with the libraries installed here."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid

from hugiml.nested_cv.fitter import Fitter, Split
from hugiml.nested_cv.metrics import metric_for
from hugiml.nested_cv.shortcuts.base import Shortcut

_verdicts: dict[tuple, bool] = {}


def is_exact_here(shortcut: type[Shortcut], kind: type) -> bool:
    """Checked once in each process, for each estimator type."""
    if (shortcut, kind) not in _verdicts:
        _verdicts[shortcut, kind] = _check(shortcut, kind)
    return _verdicts[shortcut, kind]


def _check(shortcut: type[Shortcut], kind: type) -> bool:
    tasks = [
        task for task in shortcut.check_tasks if (task != "regression") == is_classifier(kind())
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return all(_matches_plain_fits(shortcut, kind, task) for task in tasks)
        except Exception:  # noqa: BLE001  # a library that has changed can fail in any way
            return False


def _matches_plain_fits(shortcut: type[Shortcut], kind: Any, task: str) -> bool:
    split = _awkward_split(task)
    classes = None if task == "regression" else np.unique(split.y_train)
    fast = shortcut(split, metric_for(task), classes)
    plain = Fitter(split, metric_for(task), classes)
    families: dict[Any, list[Any]] = {}
    for parameters in ParameterGrid(shortcut.check_grid):
        candidate = kind(**parameters)
        families.setdefault(shortcut.family(candidate), []).append(candidate)
    return all(
        np.array_equal(ours, theirs)
        for family in families.values()
        for ours, theirs in zip(fast.responses(family), plain.responses(family), strict=True)
    )


def _awkward_split(task: str) -> Split:
    """Ties, near ties and mirrored columns, whose equal cuts only rounding tells apart."""
    random = np.random.default_rng(0)
    rows = 160
    steps = random.integers(0, 4, size=(4, rows))
    smooth = random.normal(size=(2, rows))
    columns = [*smooth, *-smooth, steps[0], steps[1] > 2, steps[2] * 6e-8, 1 + steps[3] * 2.0**-23]
    X = np.column_stack([*columns, np.ones(rows)]).astype(np.float32)
    y = smooth[0] + steps.sum(axis=0) / 2 + random.normal(size=rows)
    if task != "regression":
        y = np.digitize(y, [3] if task == "binary" else [2.3, 3.7])
    return Split(X[:110], y[:110], X[110:], y[110:])
