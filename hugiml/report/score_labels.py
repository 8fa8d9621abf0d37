"""What the headings and cells of a published table of scores stand for."""

import re

from hugiml.results.directions import direction_of

# A wide table may describe its datasets in such columns.
_FACT = re.compile(
    r"(n|no|num|numberof)?(rows|columns|cols|samples|inst|instances|examples|feats?|features|attrs?"
    r"|attributes|classes|dims?|dimensions)"
    r"|[dnp]|id|no|nr|index|size|imbalanceratio|taskid|datasetid|openmlid"
    r"|unnamed\d+"
)
_SUMMARY = re.compile(
    r"average|avg|mean|g(eo)?mean|median|total|sum|overall|std|sd|stdev|ranks?|ranking|wins?"
    r"|losses|best|worst|improvement|difference|diff|delta|δ"
)
_FURTHER_WORDS = (
    "all of over across datasets ties count number dev deviation standard geometric harmonic "
    "friedman relative vs"
)
_SUMMARY_PHRASE = re.compile(r"w[td]l|wl[td]|pvalues?|(1st|first)places?|1st")
_SPREAD = re.compile(r".+[\W_](std|sd|stdev|stddev|se|sem|ci)\W*|±.*", re.IGNORECASE)
_FOLD = re.compile(r"(cv|fold|split|run|seed|repeat)\d+")
_METRIC_START = re.compile(r"[\s_(/-]+")
# 0.85 ± 0.01, 0.85 (0.01), **0.85** and 0.85†
_DECORATED = re.compile(
    r"\**(?P<score>[-+−]?[\d.,]+(e[-+]?\d+)?\s*%?)[*†‡]*"
    r"\s*((±|\+/?-)\s*[\d.,]+(e[-+]?\d+)?\s*%?|\(\s*±?\s*[\d.,]+\s*%?\s*\))?[*†‡]*",
    re.IGNORECASE,
)
_FAILED = re.compile(r"[-–—−]+|oom|oot|dnf|time[- ]?out|fail(ed)?|error|crash(ed)?", re.IGNORECASE)


def key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def is_fact(heading: str) -> bool:
    """Whether it reads like "rows", "No." or "#Attr."."""
    return heading.startswith("#") or bool(_FACT.fullmatch(key(heading)))


def is_spread(heading: str) -> bool:
    """Whether it reads like "forest_std"."""
    return bool(_SPREAD.fullmatch(heading))


def is_fold(name: str) -> bool:
    """Whether it reads like "Fold 3"."""
    return bool(_FOLD.fullmatch(key(name)))


def is_summary(name: str) -> bool:
    """Whether it reads like "Average", "Mean rank (12)", "Avg. F1" or "W/T/L"."""
    if _SUMMARY_PHRASE.fullmatch(key(name)):
        return True
    parts = re.findall(r"\w+", name.casefold().replace("_", " "))
    own = [
        part
        for part in parts
        if _SUMMARY.fullmatch(part)
        or not (part.isdigit() or part in _FURTHER_WORDS.split() or direction_of(part))
    ]
    is_numbered = re.search(r"[_-]\d", name)
    return bool(own) and not is_numbered and all(map(_SUMMARY.fullmatch, own))


def with_metric(heading: str) -> tuple[str, str] | None:
    """The name and the metric in a heading such as "forest_rmse" or "Forest (log loss)"."""
    for gap in _METRIC_START.finditer(heading):
        name, metric = heading[: gap.start()], heading[gap.end() :].removesuffix(")")
        if name and direction_of(metric):
            return name, metric
    return None


def bare_score(cell: object) -> object:
    """The score without its spread or emphasis. None where the cell marks a failure."""
    if not isinstance(cell, str):
        return cell
    if _FAILED.fullmatch(cell.strip()):
        return None
    decorated = _DECORATED.fullmatch(cell.strip())
    return decorated["score"].strip() if decorated else cell
