"""A fitted model as tables."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from hugiml.classifier.intervals import interval
from hugiml.classifier.model import TermModel
from hugiml.classifier.terms import Term
from hugiml.classifier.wording import printed_scale
from hugiml.errors import InputError

INTERCEPT_LABEL = "(intercept)"


def term_table(model: TermModel) -> pd.DataFrame:
    rows = []
    for label, fitted in model.by_label():
        for part in fitted.parts:
            weight = part.weight / printed_scale(part.term, model.columns)
            rows.append((label, model.text(part.term), weight, part.support))
        rows.append((label, INTERCEPT_LABEL, fitted.intercept, 1.0))
    table = _table(model, rows, ["term", "weight", "support"])
    if model.link != "identity":
        with np.errstate(over="ignore"):  # a column in tiny units has a huge weight
            ratios = np.exp(table["weight"])
        heading = "rate_ratio" if model.link == "log" else "odds_ratio"
        table.insert(table.shape[1] - 1, heading, ratios)
    return table


def interval_table(model: TermModel, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level!r}")
    rows = []
    for label, fitted in model.by_label():
        for part in fitted.parts:
            if part.evidence is None:
                raise InputError(
                    "intervals need the evidence that each term had to show, which the published"
                    " method and exports of format 1 do not have"
                )
            low, high = interval(part.evidence, level)
            # A shrunken weight can lie outside the interval of the unshrunken one.
            numbers = np.array([part.weight, min(low, part.weight), max(high, part.weight)])
            rows.append(
                (label, model.text(part.term), *numbers / printed_scale(part.term, model.columns))
            )
    return _table(model, rows, ["term", "weight", "low", "high"])


def removed_table(model: TermModel) -> pd.DataFrame:
    rows = [
        (label, model.text(term), reason, because_of and model.text(because_of), vif, r2)
        for label, fitted in model.by_label()
        for term, reason, because_of, vif, r2 in fitted.removed
    ]
    table = _table(model, rows, ["term", "reason", "because_of", "vif", "r2"])
    return table.astype({"vif": float, "r2": float})


def contributions(model: TermModel, values: np.ndarray, index: pd.Index | None) -> pd.DataFrame:
    frames = {
        label: pd.DataFrame(
            fitted.contributions(values),
            index,
            [INTERCEPT_LABEL, *(model.text(part.term) for part in fitted.parts)],
        )
        for label, fitted in model.by_label()
    }
    if len(frames) == 1:
        return frames.popitem()[1]
    return pd.concat(frames, axis=1, names=["class", "term"])


def find_terms(model: TermModel, texts: Iterable[str], columns: Collection[int]) -> set[Term]:
    """The terms that have one of these texts or read one of these columns."""
    known = {part.term: model.text(part.term) for fitted in model.sums for part in fitted.parts}
    wanted = {texts} if isinstance(texts, str) else set(texts)
    if unknown := wanted - set(known.values()) - {INTERCEPT_LABEL}:
        raise InputError(f"the model has no terms {sorted(unknown)}; see term_table()")
    return {
        term for term, text in known.items() if text in wanted or term.columns.intersection(columns)
    }


def _table(model: TermModel, rows: list, headings: list[str]) -> pd.DataFrame:
    """Rows that start with their class, which a regressor does not have."""
    table = pd.DataFrame(rows, columns=["class", *headings])
    return table if len(model.classes) else table.drop(columns="class")
