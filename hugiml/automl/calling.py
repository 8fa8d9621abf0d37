"""Call a system's factory and its `fit` with what their signatures ask for, and no more."""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Protocol

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from hugiml.automl.recipe import SystemRecipe
from hugiml.data import Dataset
from hugiml.data.splits import Splitter
from hugiml.foreign.host import StandIn
from hugiml.metrics import canonical_name
from hugiml.results.predictions import classes_of


class MadeSystem(Protocol):
    """What a factory returns."""

    fit: Callable[..., object]


def make(recipe: SystemRecipe, dataset: Dataset, seconds: float, seed: int) -> MadeSystem:
    offered: dict[str, object] = {
        "metric": canonical_name(recipe.metric.name) if recipe.foreign else recipe.metric,
        "positive": dataset.positive_class,
        "cores": recipe.cores,
        "memory_bytes": recipe.memory_bytes,
    }
    factory = recipe.system.factory
    assert callable(factory)
    wanted = recipe.foreign.keywords() if recipe.foreign else _keywords(factory)
    return factory(dataset.task, seconds, seed, **{n: v for n, v in offered.items() if n in wanted})


def why_unsuited(learner: MadeSystem, recipe: SystemRecipe, dataset: Dataset) -> str | None:
    name, methods = recipe.system.name, recipe.metric.methods(classes_of(dataset))
    if not any(hasattr(learner, method) for method in methods):
        return f"{name} has no {methods[-1]}, which {recipe.metric.name} needs"
    if dataset.weights is not None and _weight_keyword(learner) is None:
        return f"{name} cannot take sample weights: its fit has no sample_weight"
    return None


def fit_keywords(learner: MadeSystem, dataset: Dataset, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The groups, times and weights of these training rows, where there are any and it asks."""
    keywords, wanted = {}, _fit_keywords(learner)
    if "groups" in wanted or "time" in wanted:
        splitter = Splitter(dataset)
        known = {"groups": splitter.groups, "time": splitter.times}
        keywords = {n: v[rows] for n, v in known.items() if v is not None and n in wanted}
    if dataset.weights is not None and (name := _weight_keyword(learner)):
        keywords[name] = dataset.weights.to_numpy(float)[rows]
    return keywords


def target_of(dataset: Dataset, rows: np.ndarray) -> pd.Series:
    labels = dataset.labels
    return pd.Series(labels[rows], name=dataset.y.name, dtype=labels.dtype)


def _weight_keyword(learner: MadeSystem) -> str | None:
    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        inner = _weight_keyword(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if "sample_weight" in _fit_keywords(learner) else None


def _fit_keywords(learner: MadeSystem) -> Collection[str]:
    return learner.fit_keywords() if isinstance(learner, StandIn) else _keywords(learner.fit)


def _keywords(function: Callable[..., object]) -> Collection[str]:
    try:
        return signature(function).parameters
    except ValueError:  # some compiled functions have no signature
        return ()
