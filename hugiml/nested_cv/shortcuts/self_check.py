"""A shortcut is used only after it has matched plain fits with the libraries installed here."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from sklearn.model_selection import ParameterGrid

from hugiml.estimators import Estimator
from hugiml.metrics import Classes, Method, metric_named
from hugiml.nested_cv.fitter import Fitter, Scoring
from hugiml.nested_cv.rows import PreparedSplit, Rows, TrainingPart
from hugiml.nested_cv.shortcuts.base import Shortcut

logger = logging.getLogger(__name__)

_METRIC_FOR = {"predict": "accuracy", "predict_proba": "log_loss", "decision_function": "roc_auc"}


class Usage(NamedTuple):
    """All that sends a fit down another path of its library."""

    kind: type
    task: str
    method: Method
    is_weighted: bool = False
    stops_early: bool = False

    @classmethod
    def of(cls, model: object, scoring: Scoring, is_weighted: bool, stops_early: bool) -> Self:
        classes = scoring.classes
        task = "regression" if classes is None else "binary" if len(classes) == 2 else "multiclass"
        return cls(type(model), task, scoring.method(model), is_weighted, stops_early)


_verdicts: dict[tuple[type[Shortcut], Usage], bool] = {}


def proven(shortcuts: Iterable[type[Shortcut]], usage: Usage) -> Iterator[type[Shortcut]]:
    """Those that are exact here. Of several variants with one name, the first that is."""
    names = set()
    for shortcut in shortcuts:
        if shortcut.name not in names and is_exact_here(shortcut, usage):
            names.add(shortcut.name)
            yield shortcut


def is_exact_here(shortcut: type[Shortcut], usage: Usage) -> bool:
    """Checked once in each process, for each usage."""
    if (shortcut, usage) not in _verdicts:
        _verdicts[shortcut, usage] = _check(shortcut, usage)
    return _verdicts[shortcut, usage]


def _check(shortcut: type[Shortcut], usage: Usage) -> bool:
    if usage.task not in shortcut.tasks or (usage.is_weighted and not shortcut.takes_weights):
        logger.info("%s steps aside for %s", shortcut.name, usage)
        return False
    complaint = "%s is switched off: with the libraries installed here, it %s for %s"
    try:
        with warnings.catch_warnings(action="ignore"):
            is_exact = _matches_plain_fits(shortcut, usage)
    except Exception:  # a library that has changed can fail in any way
        logger.warning(complaint, shortcut.name, "raises", usage, exc_info=True)
        return False
    if not is_exact:
        logger.warning(complaint, shortcut.name, "differs from plain fits", usage)
    return is_exact


def _matches_plain_fits(shortcut: type[Shortcut], usage: Usage) -> bool:
    split = _awkward_split(usage)
    scoring = Scoring(metric_named("r2"), None)
    if usage.task != "regression":
        classes = Classes.of(np.unique(split.training.rows.y))
        scoring = Scoring(metric_named(_METRIC_FOR[usage.method]), classes)
    fast = shortcut(split, scoring)
    plain: Fitter[Estimator] = Fitter(split, scoring)
    stopping = shortcut.check_stopping if usage.stops_early else {}
    families: dict[object, list[Estimator]] = {}
    for parameters in ParameterGrid(shortcut.check_grid) if shortcut.check_grid else ():
        candidate = usage.kind(**parameters | stopping)
        families.setdefault(shortcut.family(candidate), []).append(candidate)
    return all(
        ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
        for family in families.values()
        for ours, theirs in zip(fast.outputs(family), plain.outputs(family), strict=True)
    )


def _awkward_split(usage: Usage) -> PreparedSplit:
    """Ties, near ties and mirrored columns, whose equal cuts only rounding tells apart."""
    random = np.random.default_rng(0)
    n_rows = 160
    steps = random.integers(0, 4, size=(4, n_rows))
    smooth = random.normal(size=(2, n_rows))
    columns = [*smooth, *-smooth, steps[0], steps[1] > 2, steps[2] * 6e-8, 1 + steps[3] * 2.0**-23]
    X = np.column_stack([*columns, np.ones(n_rows)]).astype(np.float32)
    y = smooth[0] + steps.sum(axis=0) / 2 + random.normal(size=n_rows)
    if usage.task != "regression":
        y = np.digitize(y, [3] if usage.task == "binary" else [2.3, 3.7])
    weights = random.uniform(-0.2, 3, n_rows).clip(0)

    def rows(part: slice) -> Rows:
        return Rows(X[part], y[part], weights[part] if usage.is_weighted else None)

    stopping = rows(slice(110, 125)) if usage.stops_early else None
    return PreparedSplit(TrainingPart(rows(slice(110)), stopping), rows(slice(110, None)))
