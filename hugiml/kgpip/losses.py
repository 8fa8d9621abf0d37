"""The smooth losses by which learners are fitted and pipelines are compared."""

from typing import Literal

import numpy as np

Loss = Literal["squared", "log", "absolute"]

_LEAST_PROBABILITY = 1e-4  # so that a forest's one zero does not outweigh all its other rows


def target_matrix(y: np.ndarray, classes: int) -> np.ndarray:
    """The target in the shape of an output: a column for each class, or one of values."""
    return (y[:, None] == np.arange(classes) if classes else y[:, None]).astype(np.float32)


def row_losses(loss: Loss, outputs: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """(rows,) from outputs of shape (rows, classes), or (rows, 1) for regression."""
    if loss == "squared":
        return np.square(outputs - target_matrix(y, classes)).sum(1)
    return penalties(loss, essentials(loss, outputs, y))


def essentials(loss: Loss, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """All that the log or absolute loss needs of a row: its own class's probability, or its error.

    Those of an average of outputs are the average of theirs.
    """
    return outputs[np.arange(len(y)), y] if loss == "log" else outputs[:, 0] - y


def penalties(loss: Loss, essential: np.ndarray) -> np.ndarray:
    """The log or absolute loss of `essentials`, in any shape."""
    return -np.log(np.maximum(essential, _LEAST_PROBABILITY)) if loss == "log" else abs(essential)
