"""Check a system's predictions, and score them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, r2_score


def metric_for(task: str) -> str:
    return "r2" if task == "regression" else "macro_f1"


def score(task: str, y_train: np.ndarray, y_test: np.ndarray, predicted: Any) -> float:
    """Macro F1 is over the labels that are in the test part or are predicted."""
    values = np.asarray(predicted, dtype=object)
    if values.shape not in ((len(y_test),), (len(y_test), 1)):
        got = repr(predicted)[:50] if values.ndim == 0 else f"the shape {values.shape}"
        raise ValueError(f"predict must give one value for each of {len(y_test):,} rows, not {got}")
    values = values.ravel()
    if missing := pd.isna(values).sum():
        raise ValueError(f"{missing:,} of the {len(values):,} predictions are NaN")
    if task == "regression":
        with np.errstate(over="ignore"):
            value = float(r2_score(y_test, values.astype(np.float64)))
        if not np.isfinite(value):
            raise ValueError("the predictions are too large to be scored")
        return value
    codes = {label: code for code, label in enumerate(pd.unique(y_train).tolist())}
    if unknown := [label for label in pd.unique(values) if label not in codes]:
        raise ValueError(
            f"predict gave unknown labels, such as {unknown[0]!r}; it was trained on "
            f"{', '.join(map(repr, list(codes)[:5]))}{', ...' * (len(codes) > 5)}"
        )
    truth = [codes.setdefault(label, len(codes)) for label in y_test.tolist()]
    return float(f1_score(truth, [codes[label] for label in values], average="macro"))
