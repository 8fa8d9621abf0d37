"""The rows of a split, in the form in which a model gets them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import sparray, spmatrix

from hugiml.metrics import Classes

Features: TypeAlias = pd.DataFrame | np.ndarray | sparray | spmatrix


class Rows(NamedTuple):
    X: Features
    y: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class TrainingPart:
    """All that one fit gets."""

    rows: Rows
    stopping: Rows | None = None  # held out of `rows`, for a model that stops early
    fit_params: Mapping[str, object] = field(default_factory=dict)
    classes: Classes | None = None  # of the whole table


class PreparedSplit(NamedTuple):
    """One inner fold, already preprocessed."""

    training: TrainingPart
    test: Rows


def with_columns(X: pd.DataFrame, columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    """The table with these columns replaced. It is not changed itself."""
    if columns:
        X = X.copy(deep=False)
        for name, cells in columns.items():
            X[name] = cells
    return X
