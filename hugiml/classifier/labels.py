"""The target and the weights of a training table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

MAX_CLASSES = 1000


def read_labels(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("HUGIMLClassifier requires y to be passed, but the target y is None")
    if isinstance(y, pd.Series):
        y = y.to_numpy()  # scikit-learn would turn nullable integers and Booleans into floats
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.kind == "c":
        labels = column_or_1d(labels, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"inconsistent numbers of samples: X has {n_rows}, y has {len(labels)}")
    if pd.isna(labels).any():
        raise ValueError("the target y has missing values (NaN)")
    if labels.dtype == object:
        if len({isinstance(label, str) for label in labels}) > 1:
            raise ValueError("Unknown label type: the target y mixes text with other values")
        labels = labels if isinstance(labels[0], str) else np.array(labels.tolist())
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError("Unknown label type: the target y is continuous, not a set of classes")
    return labels


def encode_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"the target y has only one class, {classes.tolist()[0]!r}")
    if len(classes) > MAX_CLASSES or len(classes) > max(20, len(labels) / 2):
        raise ValueError(
            f"the target y looks continuous: {len(classes)} classes in {len(labels)} rows"
        )
    return classes, codes


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Whole numbers are counts of rows. Other weights are relative, and scaled to average 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = check_array(
        sample_weight, ensure_2d=False, dtype=float, copy=True, input_name="sample_weight"
    )
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows")
    if weight.min() < 0 or weight.max() == 0:
        raise ValueError("sample_weight must not be negative, nor all its weights zero")
    return weight if (weight == weight.round()).all() else weight / weight[weight > 0].mean()


def class_factors(
    class_weight: Any, classes: np.ndarray, codes: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Each row's class weight, scaled to leave the total weight unchanged."""
    if class_weight is None:
        return np.ones(len(codes))
    totals = np.bincount(codes, weight)
    if class_weight == "balanced":
        factors = 1 / totals
    else:
        names = classes.tolist()
        unknown = [name for name in class_weight if name not in names]
        if unknown and any(name not in class_weight for name in names):
            raise ValueError(f"class_weight names {unknown}, but the classes are {names}")
        factors = np.array([class_weight.get(name, 1) for name in names], float)
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
            raise ValueError("class_weight must be finite, not negative, and not all zero")
    return (factors * totals.sum() / (factors @ totals))[codes]
