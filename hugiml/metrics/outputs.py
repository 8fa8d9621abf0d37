"""Ask a fitted model for its outputs, checked and in the order of the table's classes."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from hugiml.errors import InputError

Method = Literal["predict", "predict_proba", "decision_function"]
# `predict` has the shape (rows,), and the other two (rows, classes).
Outputs = Mapping[Method, np.ndarray]


@dataclass(frozen=True, eq=False)
class Classes:
    """A table's labels, sorted, and the place of the positive one where there are two."""

    labels: np.ndarray
    positive: int = 1
    given: np.ndarray | None = None  # as the user wrote them, if models get them in another form

    @classmethod
    def of(cls, labels: ArrayLike, positive_label: object = None) -> Self:
        """From sorted labels. Without `positive_label`, the second one is positive."""
        labels = np.asarray(labels)
        return cls(labels, 1 if positive_label is None else labels.tolist().index(positive_label))

    def as_given(self, values: np.ndarray) -> np.ndarray:
        """Labels in the user's own form."""
        return values if self.given is None else self.given[self.codes(values)]

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def _places(self) -> dict[object, int]:
        return {label: place for place, label in enumerate(self.labels.tolist())}

    def codes(self, values: ArrayLike) -> np.ndarray:
        """The place of each value among the labels."""
        values = np.asarray(values)
        try:
            return np.fromiter(map(self._places.__getitem__, values.tolist()), int, len(values))
        except KeyError as error:
            shown = ", ".join(map(repr, self.labels[:5].tolist()))
            more = ", ..." if len(self) > 5 else ""
            raise ValueError(
                f"the model gave unknown labels, such as {error.args[0]!r}; "
                f"the table's are {shown}{more}"
            ) from None


def output_of(
    fitted: object,
    method: Method,
    X: object,
    classes: Classes | None,
    meanings: np.ndarray | None = None,
) -> np.ndarray:
    """Call one method of a fitted model. `classes` is None for regression.

    For a model that was trained on the codes 0, 1, ..., `meanings` holds the label of each code.
    A class that the model never saw gets a column of zeros.
    """
    raw = getattr(fitted, method)(X)
    if method == "predict":
        return _predictions(raw, classes, meanings)
    assert classes is not None, "only a classifier has an output for each class"
    seen = getattr(fitted, "classes_", None)
    if seen is None:
        seen = classes.labels if meanings is None else meanings
    elif meanings is not None:
        seen = meanings[np.asarray(seen, dtype=int)]
    if method == "decision_function" and len(seen) > 2 and _scores_pairs(fitted):
        raise InputError("decision_function_shape='ovo' gives no score per class: use 'ovr'")
    return _aligned(np.asarray(raw), method, classes.codes(seen), len(classes))


def all_outputs(
    fitted: object,
    X: object,
    classes: Classes | None,
    meanings: np.ndarray | None = None,
    known: Outputs | None = None,
) -> dict[Method, np.ndarray]:
    """Every output that the model has, for storing. Those in `known` are not asked for again."""
    outputs = dict(known or {})
    methods: tuple[Method, ...] = ("predict",) if classes is None else get_args(Method)
    for method in methods:
        if method in outputs or not hasattr(fitted, method):
            continue
        if method == "decision_function" and classes and len(classes) > 2 and _scores_pairs(fitted):
            continue
        # A copy, because a model may write to its input.
        outputs[method] = output_of(fitted, method, deepcopy(X), classes, meanings)
    return outputs


def _predictions(raw: object, classes: Classes | None, meanings: np.ndarray | None) -> np.ndarray:
    values = np.asarray(raw)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        got = repr(raw)[:50] if values.ndim == 0 else f"the shape {values.shape}"
        raise ValueError(f"predict must give one value for each row, not {got}")
    values = values.ravel()
    if classes is None:
        return values if values.dtype.kind == "f" else values.astype(np.float64)
    if meanings is not None:
        values = meanings[values.astype(int)]
    return classes.labels[classes.codes(values)]


def _aligned(values: np.ndarray, method: Method, places: np.ndarray, n_classes: int) -> np.ndarray:
    """(rows, classes seen) to (rows, all classes). float32 stays, as it does for a scorer."""
    if len(places) < 2:
        raise ValueError("the model was fitted on one class only, so it cannot rank two")
    if values.dtype != np.float32:
        values = values.astype(np.float64)
    values = values.reshape(len(values), -1)
    if method == "decision_function" and values.shape[1] == 1:
        values = np.hstack([-values, values])
    if values.shape[1] != len(places):
        raise ValueError(f"{method} gave {values.shape[1]} columns for {len(places)} classes")
    aligned = np.zeros((len(values), n_classes), values.dtype)
    aligned[:, places] = values
    return aligned


def _scores_pairs(fitted: object) -> bool:
    # Three classes make three pairs, so the number of columns does not give it away.
    parameters = fitted.get_params().items() if hasattr(fitted, "get_params") else ()
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in parameters)
