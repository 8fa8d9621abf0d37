"""Place a run's models among published results, on the datasets that both have."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd

from hugiml import words
from hugiml.errors import InputError
from hugiml.json_data import Json
from hugiml.metrics import canonical_name
from hugiml.results.records import DatasetRecord, Run
from hugiml.results.references import Reference
from hugiml.results.scores import scores_by_metric
from hugiml.stats import elo
from hugiml.stats.comparison import eligible_models
from hugiml.stats.intervals import Interval, as_interval
from hugiml.stats.measures import measures, wins_of
from hugiml.stats.pairs import as_number
from hugiml.stats.scores import DatasetScores, Scale, ScoreTable

_ERROR = Scale(lower_is_better=True, best=0.0)
_LEAST_PLAUSIBLE = 0.5  # of the best published error, where that is in the target's units


@dataclass(frozen=True)
class Place:
    model: str
    is_published: bool
    rank: int  # by Elo, among the published entries and the run's models
    interval: Interval | None  # of its Elo
    elo: float
    win_rate: float
    improvability: float | None
    normalised_score: float


@dataclass(frozen=True)
class Placement:
    reference: Reference
    places: list[Place]  # the best first
    datasets: dict[str, str]  # the published name of each dataset that it rests on
    refused: dict[str, str]  # why each other dataset of the run does not count
    not_placed: list[str]  # models and entries that lack too many scores
    n_imputed: int  # published scores that are borrowed from another entry

    @property
    def own(self) -> list[Place]:
        return [place for place in self.places if not place.is_published]

    def neighbours(self, place: Place) -> tuple[Place | None, Place | None]:
        """The published entries just above and just below."""
        at = self.places.index(place)
        above, below = self.places[:at][::-1], self.places[at + 1 :]
        return (
            next((other for other in above if other.is_published), None),
            next((other for other in below if other.is_published), None),
        )

    def as_json(self) -> dict[str, Json]:
        def names(place: Place) -> dict[str, str | None]:
            above, below = self.neighbours(place)
            return {
                "above": above.model if above else None,
                "below": below.model if below else None,
            }

        return {
            "against": self.reference.name,
            "credit": self.reference.credit,
            "official": False,
            "n_datasets": len(self.datasets),
            "n_entries": len(self.places) - len(self.own),
            "models": [place.model for place in self.own],
            **{
                name: {place.model: getattr(place, name) for place in self.places}
                for name in (
                    "elo",
                    "interval",
                    "rank",
                    "win_rate",
                    "improvability",
                    "normalised_score",
                )
            },
            "neighbours": {place.model: names(place) for place in self.own},
            "datasets": self.datasets,
            "refused": self.refused,
            "not_placed": self.not_placed,
            "n_imputed": self.n_imputed,
        }


def place(run: Run, reference: Reference) -> Placement:
    """Raises InputError where no dataset of the run is one that was published."""
    ours = {name: d for results in scores_by_metric(run).values() for name, d in results.items()}
    matched, refused = _matches(run, ours, reference)
    sparse, failing, models = eligible_models({name: ours[name] for name in matched})
    for name in list(matched):
        if absent := [model for model in models if model not in ours[name].folds]:
            refused[name] = f"{words.listing(absent)} did not run on it"
            del matched[name]
    if not matched:
        reasons = words.by_text((why, name) for name, why in refused.items())
        raise InputError(
            f"no dataset of this run can be placed on {reference.title}. "
            + " ".join(list(reasons)[:8])
        )

    errors = {
        name: _published_errors(reference, theirs, _n_folds(run, name, ours[name]))
        for name, theirs in matched.items()
    }
    every = set().union(*(part.index for part in errors.values()))
    entries = sorted(every.intersection(*(part.dropna().index for part in errors.values())))
    if not entries:
        raise InputError(f"no entry of {reference.title} has a score on all of these datasets")
    labels = [f"{entry} (published)" if entry in models else entry for entry in entries]
    joined = [
        DatasetScores(
            dict(zip(labels, part.loc[entries].to_numpy().tolist(), strict=True))
            | {m: _own_errors(ours[name], m, part.columns, reference) for m in models},
            scale=_ERROR,
        )
        for name, part in errors.items()
    ]
    anchor = entries.index(reference.anchor) if reference.anchor in entries else None
    scores = reference.scores
    used = scores.dataset.isin(matched.values()) & scores.method.isin(entries)
    return Placement(
        reference=reference,
        places=_places(ScoreTable([*labels, *models], joined), len(entries), anchor),
        datasets=matched,
        refused=refused,
        not_placed=[*sparse, *failing, *sorted(every - set(entries))],
        n_imputed=int(scores.imputed[used].eq(True).sum()),
    )


def _matches(
    run: Run, ours: dict[str, DatasetScores], reference: Reference
) -> tuple[dict[str, str], dict[str, str]]:
    """The published name of each dataset that matches, and why each other one does not."""
    matched: dict[str, str] = {}
    refused: dict[str, str] = {}
    for name in sorted(ours):
        theirs = _namesake(name, run.datasets[name], reference.datasets)
        if theirs is None:
            refused[name] = "no published dataset has this task id or name"
        elif why := _mismatch(run, name, ours[name], reference, theirs):
            refused[name] = why
        elif theirs in matched.values():
            refused[name] = f"another dataset of this run already stands for {theirs}"
        else:
            matched[name] = theirs
    return matched, refused


def _namesake(name: str, record: DatasetRecord, published: pd.DataFrame) -> str | None:
    if record.task_id is not None:
        return next(iter(published.index[published.task_id == record.task_id]), None)
    return next((other for other in published.index if other.casefold() == name.casefold()), None)


def _mismatch(run: Run, name: str, ours: DatasetScores, reference: Reference, theirs: str) -> str:
    record, facts = run.datasets[name], reference.datasets.loc[theirs]
    if pd.isna(facts["rows"]):
        return "the published file does not give its rows and columns"
    rows, columns = int(facts["rows"]), facts["columns"]
    # A task id vouches for the columns, of which we may have left out an id or a constant.
    if record.rows != rows or (record.task_id is None and record.columns != columns):
        return (
            f"it has {record.rows:,} rows and {record.columns:,} features, and the published "
            f"{theirs} has {rows:,} and {columns:,.0f}"
        )
    if record.weighted:
        return "its rows have weights, and the published ones have none"
    n_folds = _n_folds(run, name, ours)
    if why := reference.split_mismatch(record, n_folds, rows, run.settings):
        return why
    scores = reference.scores[reference.scores.dataset == theirs]
    if not (scores.fold < n_folds).any():
        return "none of its splits was published"
    metric = scores.metric.iloc[0]
    if canonical_name(ours.metric) != canonical_name(metric):
        return f"it is scored by {ours.metric}, and was published by {metric}; see --metric"
    if not ours.scale.has_units:
        return ""
    published = _published_errors(reference, theirs, n_folds)
    errors = (_own_errors(ours, model, published.columns, reference) for model in ours.folds)
    means, least = [fmean(own) for own in errors if own], published.mean(axis=1).min()
    if means and min(means) < _LEAST_PLAUSIBLE * least:
        return (
            f"its {metric} of {min(means):.4g} is under half of the best published one, "
            f"{least:.4g}, so its target is another, is in other units, or leaks"
        )
    return ""


def _n_folds(run: Run, name: str, ours: DatasetScores) -> int:
    """The number of different splits."""
    if run.datasets[name].one_split:
        return 1
    # Where every case failed, only the settings say how many there were to be.
    return max(map(len, ours.folds.values())) or run.settings.outer_folds or 0


def _published_errors(reference: Reference, dataset: str, n_folds: int) -> pd.DataFrame:
    """(entries, folds), on those of our folds that most entries have."""
    scores = reference.scores
    scores = scores[(scores.dataset == dataset) & (scores.fold < n_folds)]
    errors = scores.pivot(index="method", columns="fold", values="metric_error")
    return errors.loc[:, 2 * errors.count() > errors.count().max()]


def _own_errors(
    ours: DatasetScores, model: str, folds: pd.Index, reference: Reference
) -> list[float]:
    errors = [abs((ours.scale.best or 0) - score) for score in ours.folds[model]]
    if not errors:
        return []
    if reference.mean_decimals:  # rounded as theirs, so that an equal score ties
        return [round(fmean(errors), reference.mean_decimals)]
    if ours.test_to_train is None:  # several runs on the one split
        return [fmean(errors)]
    return [errors[int(fold)] for fold in folds]


def _places(table: ScoreTable, n_published: int, anchor: int | None) -> list[Place]:
    measured = measures(table, anchor)
    intervals = elo.rating_intervals(wins_of(table), anchor)
    ratings = measured["elo"].round(3)
    return [
        Place(
            model=table.models[i],
            is_published=i < n_published,
            rank=1 + int((ratings > ratings[i]).sum()),
            interval=as_interval(intervals[i]),
            elo=float(measured["elo"][i]),
            win_rate=float(measured["win_rate"][i]),
            improvability=as_number(measured["improvability"][i]),
            normalised_score=float(measured["normalised_score"][i]),
        )
        for i in np.argsort(-ratings, kind="stable").tolist()
    ]
