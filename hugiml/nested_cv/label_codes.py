"""Number the classes for the models that need it, and for no other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hugiml.errors import InputError
from hugiml.estimators import estimators_in, is_a
from hugiml.nested_cv.rows import Rows, TrainingPart

_NUMBER_THEIR_OWN = (
    "sklearn.VotingClassifier",
    "sklearn.StackingClassifier",
    "sklearn.BaggingClassifier",
    "sklearn.OneVsRestClassifier",
)
_KEYED_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy")


def meanings_for(model: object, part: TrainingPart) -> np.ndarray | None:
    """The label that each of 0, 1, ... stands for, or None where the model gets the labels."""
    if part.classes is None:
        return None
    if turns_classes_round(model, part):
        return part.classes.labels[::-1]
    has_xgboost = any(is_a(inner, "xgboost.XGBClassifier") for inner in estimators_in(model))
    if not has_xgboost or is_a(model, *_NUMBER_THEIR_OWN):
        return None
    # It takes only 0, 1, ... without a gap, so only this part's classes are numbered.
    present = np.sort(pd.unique(np.asarray(part.rows.y)))
    is_numbered = present.dtype.kind in "iu" and np.array_equal(present, range(len(present)))
    return None if is_numbered else present


def turns_classes_round(model: object, part: TrainingPart) -> bool:
    """`scale_pos_weight` weights the second class, so the run's positive class must be that."""
    if part.classes is None or len(part.classes) != 2 or part.classes.positive == 1:
        return False
    settings = (inner.get_params(deep=False) for inner in estimators_in(model))
    return any(setting.get("scale_pos_weight") not in (None, 1) for setting in settings)


def coded(model: object, part: TrainingPart, meanings: np.ndarray) -> TrainingPart:
    """The part with codes for its labels, also in validation rows that the user has given."""
    codes = pd.Index(meanings).get_indexer
    for owner, name, label in _named_labels(model):
        if label in meanings.tolist() and meanings.tolist().index(label) != label:
            raise InputError(
                f"{owner}'s {name} names the label {label!r}, but it gets the classes "
                f"{meanings.tolist()} as 0, 1, ..., which XGBoost or scale_pos_weight needs. "
                "Number the table's labels from 0, with 1 for the positive class"
            )

    def recoded(rows: Rows) -> Rows:
        return rows._replace(y=codes(rows.y))

    fit_params = dict(part.fit_params)
    if isinstance(given := fit_params.get("eval_set"), list):
        fit_params["eval_set"] = [(X, codes(y) if min(codes(y)) >= 0 else y) for X, y in given]
    stopping = part.stopping and recoded(part.stopping)
    return replace(part, rows=recoded(part.rows), stopping=stopping, fit_params=fit_params)


def check_named_labels(model: object, part: TrainingPart) -> None:
    """Refuse a fraction as the name of a class, which a dataset holds as text."""
    if part.classes is None or part.classes.labels.dtype != object:
        return
    for owner, name, label in _named_labels(model):
        if isinstance(label, float) and str(label) in part.classes.labels.tolist():
            raise InputError(
                f"labels that are fractions reach a model as text, so in {owner}'s {name} write "
                f"{str(label)!r} for {label}"
            )


def _named_labels(model: object) -> Iterator[tuple[str, str, object]]:
    for inner in estimators_in(model):
        for name, value in inner.get_params(deep=False).items():
            if name in _KEYED_BY_LABEL and isinstance(value, Mapping):
                yield from ((type(inner).__name__, name, label) for label in value)
            elif name == "pos_label" and value is not None:
                yield type(inner).__name__, name, value
