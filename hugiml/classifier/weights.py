"""The weights of a training table's rows and classes."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from hugiml.errors import InputError

ClassWeight = str | Mapping[Hashable, float] | None


def read_row_numbers(numbers: ArrayLike, name: str, n_rows: int) -> np.ndarray:
    """A finite number for each row."""
    if isinstance(numbers, str):
        raise InputError(f"{name} takes a number for each row, not a name such as {numbers!r}")
    array = check_array(numbers, ensure_2d=False, dtype=float, copy=True, input_name=name)
    if array.shape != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}, but X has {n_rows} rows")
    return array


def read_weights(sample_weight: ArrayLike | None, n_rows: int, counted: bool) -> np.ndarray:
    """Weights that add up to the rows' worth of evidence that the table holds.

    Unless they are `counted` rows, that is Kish's effective sample size, whatever their unit.
    """
    if sample_weight is None:
        return np.ones(n_rows)
    weight = read_row_numbers(sample_weight, "sample_weight", n_rows)
    if weight.min() < 0 or weight.max() == 0:
        raise InputError("sample_weight must not be negative, nor all its weights zero")
    if counted:
        return weight
    weight /= weight.max()
    return weight * (weight.sum() / (weight @ weight))


def class_factors(
    class_weight: ClassWeight, classes: np.ndarray, codes: np.ndarray, weight: np.ndarray
) -> np.ndarray | None:
    """Each class's weight, scaled to leave the total weight unchanged."""
    if class_weight is None:
        return None
    totals = np.bincount(codes, weight)
    if isinstance(class_weight, str):
        factors = 1 / totals
    else:
        names = classes.tolist()
        unknown = [name for name in class_weight if name not in names]
        if unknown and any(name not in class_weight for name in names):
            raise InputError(f"class_weight names {unknown}, but the classes are {names}")
        factors = np.array([class_weight.get(name, 1) for name in names], float)
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
            raise InputError("class_weight must be finite, not negative, and not all zero")
    return factors * totals.sum() / (factors @ totals)
