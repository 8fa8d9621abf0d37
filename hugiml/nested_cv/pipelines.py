"""Take rows through a pipeline's steps one at a time, so that labels follow resampled rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd
from sklearn.pipeline import Pipeline

from hugiml.errors import InputError
from hugiml.estimators import Estimator, in_words
from hugiml.nested_cv.rows import Features, Rows, TrainingPart

NamedSteps = Sequence[tuple[str, Estimator]]


def resamples(step: object) -> bool:
    """Whether the step is, or is a pipeline with, a sampler such as imbalanced-learn's."""
    if isinstance(step, Pipeline):
        return any(resamples(inner) for _, inner in step.steps)
    return hasattr(step, "fit_resample")


def active(steps: NamedSteps) -> NamedSteps:
    return [(name, step) for name, step in steps if step is not None and not isinstance(step, str)]


def fit_steps(steps: NamedSteps, part: TrainingPart) -> TrainingPart:
    """Fit transformers and samplers in place, and return the part as the next step gets it."""
    rows, stopping = part.rows, part.stopping
    for step, parameters in _flattened(steps, part.fit_params):
        rows = _fit_step(step, rows, parameters)
        if stopping is not None:
            stopping = stopping._replace(X=transformed([("", step)], stopping.X))
    return replace(part, rows=rows, stopping=stopping)


def transformed(steps: NamedSteps, X: Features) -> Features:
    """Rows to predict, after the fitted steps. Samplers act on training rows alone."""
    for step, _ in _flattened(steps, {}):
        if not resamples(step):
            X = _same_rows(step, X, step.transform(X))  # type: ignore[attr-defined]
    return X


def parameters_of(name: str, parameters: Mapping[str, object]) -> dict[str, object]:
    """Those of a pipeline's fit parameters that are meant for one step."""
    prefix = f"{name}__"
    return {k.removeprefix(prefix): v for k, v in parameters.items() if k.startswith(prefix)}


def _flattened(
    steps: NamedSteps, parameters: Mapping[str, object]
) -> Iterator[tuple[Estimator, dict[str, object]]]:
    for name, step in active(steps):
        if isinstance(step, Pipeline) and resamples(step):
            yield from _flattened(step.steps, parameters_of(name, parameters))
        else:
            yield step, parameters_of(name, parameters)


def _fit_step(step: Estimator, rows: Rows, parameters: dict[str, object]) -> Rows:
    if hasattr(step, "fit_resample"):
        if rows.weights is not None:
            raise InputError(f"{in_words(step)} changes the rows, and their weights cannot follow")
        return Rows(*step.fit_resample(rows.X, rows.y, **parameters))
    if hasattr(step, "fit_transform"):
        X = step.fit_transform(rows.X, rows.y, **parameters)
    else:
        step.fit(rows.X, rows.y, **parameters)
        X = step.transform(rows.X)  # type: ignore[attr-defined]
    return rows._replace(X=_same_rows(step, rows.X, X))


def _same_rows(step: Estimator, before: Features, after: Features) -> Features:
    """Refuse rows that would no longer stand beside their labels."""
    counts = [getattr(X, "shape", ())[:1] for X in (before, after)]  # a dictionary has none
    if all(counts) and counts[0] != counts[1]:
        change = f"turns {before.shape[0]:,} rows into {after.shape[0]:,}"
    elif _is_reordered(before, after):
        change = "changes the order of the rows"
    else:
        return after
    raise InputError(
        f"{type(step).__name__} {change}, but not their labels. A step that changes the rows must "
        "be a sampler with fit_resample, such as imbalanced-learn's FunctionSampler"
    )


def _is_reordered(before: Features, after: Features) -> bool:
    if not (isinstance(before, pd.DataFrame) and isinstance(after, pd.DataFrame)):
        return False
    # An index that counts from 0 may just be a new one.
    if after.index.equals(before.index) or after.index.equals(pd.RangeIndex(len(after))):
        return False
    return bool(after.index.isin(before.index).all())
