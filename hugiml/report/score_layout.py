"""Find the datasets, models and scores in anyone's table, be it long or wide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from hugiml import words
from hugiml.data import files, numerals, text
from hugiml.data.table import RawTable
from hugiml.errors import InputError, unknown_name
from hugiml.report import score_labels
from hugiml.report.score_labels import is_summary, key
from hugiml.results.directions import direction_of

# For each role, the headings that it is found under, the likeliest first.
_HEADINGS = {
    "dataset": "dataset datasetname datasets data table task taskname problem datasetid taskid",
    "model": "model modelname models method methodname algorithm algorithmname classifier "
    "classifiername regressor regressorname estimator estimatorname learner learnerid framework "
    "system technique",
    "metric": "metric metricname measure",
    "status": "status",
}
_FOLD_HEADINGS = ("repeat", "repetition", "seed", "run", "fold", "split")
_UNNAMED_SCORES = ("score", "scores", "result", "value")
_AGGREGATES = {"mean": "mean", "average": "mean", "avg": "mean", "median": "median"}
_ONE_DATASET = "table"  # where the scores are those of its folds
_LARGEST_SCORE = 1e100  # beyond it, sums and rounding overflow


@dataclass(frozen=True)
class Headings:
    """The columns that the user has named."""

    dataset: str | None = None
    model: str | None = None
    score: str | None = None


@dataclass
class ScoreRows:
    """`rows` has the columns dataset, model, fold, metric, status and score."""

    rows: pd.DataFrame
    heading: str | None  # of the scores, unless it only says that they are scores
    is_wide: bool
    notes: list[str] = field(default_factory=list)


def read_rows(path: Path, named: Headings, metric: str | None) -> ScoreRows:
    table = files.read(path, named.dataset, files.AS_WRITTEN)
    with files.explained(path):
        return _Layout(table, named, metric).rows()


class _Layout:
    def __init__(self, table: RawTable, named: Headings, metric: str | None) -> None:
        frame = table.frame
        if frame.empty:
            raise InputError("the table has no rows")
        if (repeated := frame.columns.duplicated()).any():
            raise InputError(f"two columns are named {frame.columns[repeated][0]!r}")
        self.frame, self.table, self.named, self.metric = frame, table, named, metric
        self.notes = list(table.notes)
        self.columns = {role: self._column(role) for role in _HEADINGS}
        self.folds = [column for column in frame if key(column) in _FOLD_HEADINGS]
        unused = [c for c in frame if c not in [*self.columns.values(), *self.folds]]
        self.corner: str | None = None  # the heading of a wide table's first column, if unusual
        if not self.columns["dataset"] and not self.columns["model"] and unused:
            if not self._has_fractions(unused[0]):
                self.corner = self.columns["dataset"] = unused.pop(0)
            elif not self.folds:
                raise InputError("the rows have no names; add a column headed dataset, or fold")
        self.others: list[str] = unused

    def rows(self) -> ScoreRows:
        labels = self._labels()
        is_long = bool(self.columns["model"] and (self.columns["dataset"] or self._is_one_table()))
        if is_long:
            heading = self._score_column()
            rows = labels.assign(score=self._numbers(heading, labels))
        else:
            heading = self.corner if self.corner and direction_of(self.corner) else "score"
            rows = self._melted(labels)
        if rows.empty:
            raise InputError("the table has no rows of results")
        if rows.dataset.nunique() > 1 and all(map(score_labels.is_fold, rows.dataset.unique())):
            rows = rows.assign(dataset=_ONE_DATASET, fold=rows.fold + rows.dataset)
        elif self.corner and heading == "score":
            self.notes.append(
                "The rows are read as datasets; if they are models, head their column `model`."
            )
        for role in ("dataset", "model", "metric"):
            _check_spelling(rows[role], role)
        is_unnamed = key(heading) in _UNNAMED_SCORES and (rows.metric != "").any()
        rows = self._without_summary_models(rows)
        return ScoreRows(rows, None if is_unnamed else text.tidy(heading), not is_long, self.notes)

    def _is_one_table(self) -> bool:
        """Whether a table that names no dataset has a row for each model and fold."""
        is_score = (key(c) in _UNNAMED_SCORES or direction_of(c) for c in self.others)
        return bool(self.folds) and (bool(self.named.score) or all(is_score))

    def _has_fractions(self, column: str) -> bool:
        cells = self._texts(column).map(score_labels.bare_score).dropna()
        return bool(cells.str.fullmatch(r"[-+]?\d*[.,]\d+%?").mean() > 0.5)

    def _column(self, role: str) -> str | None:
        if name := getattr(self.named, role, None):
            return self._named_column(name)
        by_key = {key(column): column for column in reversed(self.frame.columns)}
        return next((by_key[word] for word in _HEADINGS[role].split() if word in by_key), None)

    def _named_column(self, name: str) -> str:
        if (column := text.find(name, self.frame.columns)) is None:
            raise unknown_name("column", name, self.frame.columns)
        return column

    def _texts(self, column: str | None) -> pd.Series:
        if column is None:
            return pd.Series("", self.frame.index, dtype=object)
        cells = self.frame[column].astype(object).fillna("")
        return cells.map({cell: text.spelled(cell) for cell in cells.unique()}).astype(object)

    def _labels(self) -> pd.DataFrame:
        """All that a row says beside its scores, for the rows that hold results."""
        labels = pd.DataFrame({role: self._texts(column) for role, column in self.columns.items()})
        if not self.columns["dataset"]:
            labels["dataset"] = _ONE_DATASET
        labels["fold"] = ""
        for column in self.folds:
            labels["fold"] += f"{column} " + self._texts(column) + " "
        # A row's summary may hold words where the others hold numbers, so it goes before typing.
        for names in map(self._texts, [self.columns["dataset"], *self.folds]):
            if summaries := [name for name in names.unique() if is_summary(name)]:
                self.notes.append(f"Left out as summaries: the rows {words.listing(summaries)}.")
                labels = labels[~names.isin(summaries).loc[labels.index]]
        for role in ("dataset", "model"):
            if self.columns[role] and (unnamed := labels.index[labels[role] == ""]).size:
                raise InputError(f"row {unnamed[0] + 1} under the header has no {role}")
        return labels

    def _score_column(self) -> str:
        if self.named.score:
            return self._named_column(self.named.score)
        if not self.columns["metric"]:
            if self.metric and (column := text.find(self.metric, self.others)):
                return column
            if {"inner_score", "tune_seconds"} <= set(self.others):
                raise InputError(
                    "a run's folds.csv does not say what its score measures; use hugiml report, "
                    "or name a metric's column with --score"
                )
        unnamed = [column for column in self.others if key(column) in _UNNAMED_SCORES]
        known = [column for column in self.others if direction_of(column)]
        for candidates in (unnamed[:1], known, self.others):
            if len(candidates) == 1:
                return candidates[0]
        choices = words.listing(map(repr, known or self.others)) or "no other column"
        raise InputError(f"name the column of scores with --score; the table has {choices}")

    def _melted(self, labels: pd.DataFrame) -> pd.DataFrame:
        """A wide table has a column for each model, or else for each dataset."""
        role = "dataset" if self.columns["model"] else "model"
        columns = [c for c in self.others if self._holds_scores(c, role, labels.index)]
        if ignored := [column for column in self.others if column not in columns]:
            self.notes.append(f"Left out as no {role}s: the columns {words.listing(ignored)}.")
        if self.named.score or len(columns) < 2:
            raise InputError(
                f"found no column that names the {role}, among {words.listing(self.frame.columns)}."
                f" Name it with --{role}, or give each {role} a column of scores"
            )
        headings = [text.tidy(column) for column in columns]
        measured = list(filter(None, map(score_labels.with_metric, headings)))
        if len(measured) == len(headings) and role == "model" and not self.columns["metric"]:
            parts = [labels.assign(model=model, metric=metric) for model, metric in measured]
        else:
            parts = [labels.assign(**{role: heading}) for heading in headings]
        return pd.concat(
            [p.assign(score=self._numbers(c, p)) for c, p in zip(columns, parts, strict=True)],
            ignore_index=True,
        )

    def _holds_scores(self, column: str, role: str, rows: pd.Index) -> bool:
        if score_labels.is_fact(column) and (len(column) > 1 or self._is_whole(column, rows)):
            return False
        if score_labels.is_spread(column):
            return False
        if direction_of(column) or (role == "dataset" and is_summary(column)):
            return False
        typed = self._typed(column, rows)
        return typed.isna().all() or any(re.search(r"^\W*\d", str(c)) for c in typed.dropna())

    def _typed(self, column: str, rows: pd.Index) -> pd.Series:
        cells = self.frame[column].loc[rows]
        if not pd.api.types.is_numeric_dtype(cells):
            cells = cells.astype(object).map(score_labels.bare_score).astype(cells.dtype)
        return self.table.typed(cells, True)

    def _is_whole(self, column: str, rows: pd.Index) -> bool:
        return bool(self._texts(column).loc[rows].str.fullmatch(r"\d+").all())

    def _numbers(self, column: str, labels: pd.DataFrame) -> pd.Series:
        typed = self._typed(column, labels.index)
        is_number = typed.dtype.kind in "iuf"
        numbers = typed if is_number else pd.to_numeric(typed.astype(str), errors="coerce")
        numbers = numbers.astype(float)
        unusable = typed.notna() & ~(numbers.abs() < _LARGEST_SCORE)
        if unusable.any():
            # With a decimal comma no cell converts here, so look for one that is no number at all.
            plain = typed[unusable].astype(str).map(numerals.is_number)
            row = plain.index[np.argmin(plain)]
            raise InputError(
                f"the score of {labels.model[row]!r} on {labels.dataset[row]!r} is "
                f"{str(typed[row])!r}; write a plain number such as 0.85, or leave the cell empty "
                "where the case failed"
            )
        return numbers

    def _without_summary_models(self, rows: pd.DataFrame) -> pd.DataFrame:
        named = [model for model in rows.model.unique() if is_summary(model)]
        summaries = [model for model in named if not _is_baseline(model, rows, named)]
        if summaries:
            self.notes.append(f"Left out as summaries, not models: {words.listing(summaries)}.")
        return rows[~rows.model.isin(summaries)]


def _is_baseline(model: str, rows: pd.DataFrame, named: Sequence[str]) -> bool:
    """A model may be called "mean" or "best". It is one unless its scores sum up the others'."""
    word = key(model)
    aggregates = (
        ["min", "max"] if word == "best" else [_AGGREGATES[word]] if word in _AGGREGATES else []
    )
    keys = ["dataset", "metric", "fold"]
    own = rows[rows.model == model].groupby(keys).score.first()
    others = rows[~rows.model.isin(named)].groupby(keys).score
    return bool(aggregates) and not any(
        np.allclose(own, others.agg(how).reindex(own.index), rtol=0.01, equal_nan=True)
        for how in aggregates
    )


def _check_spelling(names: pd.Series, role: str) -> None:
    spellings: dict[str, str] = {}
    for name in names.unique():
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the {role} {first!r} is also spelled {name!r}; use one spelling")
