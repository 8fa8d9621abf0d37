"""The terms that a fold recorded of a HUGIML model, as a table."""

import re
from collections import defaultdict

from hugiml import words
from hugiml.json_data import Json
from hugiml.report.blocks import Table
from hugiml.results.records import DatasetRecord, FoldRecord

_INTERCEPT = "(intercept)"
_LONG_DECIMAL = re.compile(r"\b\d{1,5}\.\d{9,}(e-\d+)?\b")  # a mean or a scale inside a term

Term = dict[str, Json]


def term_table(fold: FoldRecord, dataset: DatasetRecord | None, most: int) -> tuple[Table, str]:
    """About `most` terms, shared among the classes, each with its intercept; and a caption."""
    by_class: dict[str, list[Term]] = defaultdict(list)
    for term in fold.terms:
        by_class[str(term.get("class", ""))].append(term)
    share = max(most // len(by_class), 1)
    shown: list[Term] = []
    for own in by_class.values():
        shown += [term for term in own if term["term"] == _INTERCEPT]
        shown += [term for term in own if term["term"] != _INTERCEPT][:share]
    n_terms, n_shown = (sum(t["term"] != _INTERCEPT for t in ts) for ts in (fold.terms, shown))
    each = " of each class" if len(by_class) > 1 else ""
    cut = f", of which the first {share}{each} are shown" if n_shown < n_terms else ""
    sentences = [f"The model of fold {fold.fold} has {words.count(n_terms, 'term')}{cut}."]
    sentences.append(_meaning(list(by_class), dataset))
    if n_terms == len(fold.terms):  # format 1
        sentences.append("This run did not record the intercept.")
    keys = list(shown[0])
    columns = {key.replace("_", " "): [_cell(key, t.get(key)) for t in shown] for key in keys}
    return Table.from_columns(columns, keys.index("term") + 1), " ".join(filter(None, sentences))


def _meaning(classes: list[str], dataset: DatasetRecord | None) -> str:
    """What the terms add up to."""
    if len(classes) > 1:
        return "Each class has a sum of its own, and the largest wins."
    if label := classes[0]:
        positive = dataset and dataset.positive_class
        other = f", not of the positive class, {positive}" if positive not in (None, label) else ""
        return f"They add up to the log-odds of class {label}{other}."
    if dataset and dataset.task == "binary":  # format 1
        return "They add up to the log-odds of the class whose label sorts last."
    return ""


def _cell(key: str, value: Json) -> str:
    if value is None:
        return words.UNKNOWN
    if key == "class":
        return str(value)
    if isinstance(value, float):
        return f"{value:.4g}"
    return _LONG_DECIMAL.sub(lambda number: f"{float(number[0]):.6g}", str(value))
