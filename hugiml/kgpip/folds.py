"""Cross-validation, one fold at a time."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.pipeline import Pipeline

from hugiml.kgpip import spaces
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.objective import HeldOutRows, Objective
from hugiml.kgpip.partitions import partitions
from hugiml.kgpip.pipelines import FORESTS, STEPS, FitContext, PipelineSpec
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.preprocessors import Preprocessor
from hugiml.kgpip.table import EncodedRows

_MOST_HELD_CELLS = 500_000  # rows times classes
_MOST_HELD_ROWS = 10_000
_CACHED_CELLS = 100_000_000


@dataclass(frozen=True)
class PreparedFold:
    """A fold after some steps."""

    steps: list[tuple[str, Preprocessor]]
    train: EncodedRows
    held: EncodedRows
    seconds: float = 0.0
    held_seconds: float = 0.0


@dataclass(frozen=True)
class FoldFit:
    pipeline: Pipeline
    predictions: np.ndarray  # for the fold's held-out rows
    seconds: float  # of the learner, with its predictions
    step_seconds: float
    row_seconds: float  # to predict one row


@dataclass(eq=False)
class Trial:
    """A spec, and its fits on the first so many folds."""

    spec: PipelineSpec
    fits: list[FoldFit] = field(default_factory=list)
    # The loss and the metric, by the number of folds.
    verdicts: dict[int, tuple[float, float]] = field(default_factory=dict)
    tuning: int = 0  # the trials of its skeleton that came before it
    error: str = ""  # why its last fit failed

    @property
    def seconds(self) -> float:
        """The time of one more fit."""
        return float(np.mean([fit.seconds + fit.step_seconds for fit in self.fits]))

    @property
    def row_seconds(self) -> float:
        return float(np.median([fit.row_seconds for fit in self.fits]))

    @property
    def cut_short(self) -> bool:
        return 2 * sum(fit.pipeline[-1].cut_short_ for fit in self.fits) > len(self.fits)

    @property
    def hungry(self) -> bool:
        """Whether more time would make it much better. A few more trees do little for a forest."""
        return self.cut_short and self.spec.learner not in FORESTS

    def refit_seconds(self, unseen: float) -> float:
        return 1.2 * unseen * self.seconds * (3 if self.hungry else 1)

    def settled(self) -> Settings:
        """The spec's settings, with the mean of whatever its fits settled differently."""
        settings = dict(self.spec.settings)
        for name, asked in self.spec.settings.items():
            values = [fit.pipeline[-1].settings_[name] for fit in self.fits]
            if set(values) != {asked}:
                settings[name] = float(np.mean(values))
        return spaces.completed(self.spec.learner, settings)

    def predictions(self, folds: int) -> np.ndarray:
        return np.vstack([fit.predictions for fit in self.fits[:folds]])


class SearchFolds:
    """The folds of shuffled rows. Whatever learns from the target is fitted inside them."""

    def __init__(
        self, rows: EncodedRows, y: np.ndarray, problem: FitContext, objective: Objective, seed: int
    ) -> None:
        self.rows, self.y, self.problem, self.objective, self.seed = (
            rows,
            y,
            problem,
            objective,
            seed,
        )
        most_held = min(_MOST_HELD_ROWS, _MOST_HELD_CELLS // max(problem.classes, 1))
        self.train, self.held = zip(*partitions(rows, y, most_held), strict=True)
        self.count = len(self.held)
        self._held_out: dict[int, HeldOutRows] = {}
        self._cache: dict[tuple[tuple[str, ...], int], PreparedFold] = {}

    @property
    def width(self) -> int:
        """The values in a row that the pipelines work on."""
        numbers = self.rows.numbers.shape[1]
        return self.rows.width - numbers + (self.problem.most_numbers or numbers)

    @property
    def are_in_time(self) -> bool:
        """If so, no fold's fit has seen the latest rows."""
        return self.rows.times is not None

    def held_out(self, folds: int) -> HeldOutRows:
        """The rows that the first so many folds hold out."""
        if folds not in self._held_out:
            held = np.concatenate(self.held[:folds])
            weights, groups = (
                None if part is None else part[held]
                for part in (self.rows.weights, self.rows.groups)
            )
            self._held_out[folds] = HeldOutRows(self.objective, self.y[held], weights, groups)
        return self._held_out[folds]

    def verdict(self, trial: Trial, folds: int) -> tuple[float, float]:
        """The trial's loss and its metric."""
        if folds not in trial.verdicts:
            trial.verdicts[folds] = self.held_out(folds).judged(trial.predictions(folds))
        return trial.verdicts[folds]

    def loss(self, trial: Trial, folds: int) -> float:
        return self.verdict(trial, folds)[0]

    def prepare(self, trial: Trial) -> None:
        """Fit the steps of the trial's next fold ahead, to leave the learner all its time."""
        self._prepared(trial.spec.steps, len(trial.fits))

    def extend(self, trial: Trial, limits: TimeLimits) -> None:
        """Fit the trial's spec on its next fold."""
        fold, spec = len(trial.fits), trial.spec
        prepared = self._prepared(spec.steps, fold)
        started = now()
        name, learner = spec.build(self.problem, self.seed + fold).steps[-1]
        valid = prepared.held, self.y[self.held[fold]]
        learner.fit(prepared.train, self.y[self.train[fold]], valid, limits)
        fitted = now()
        predictions = self.objective.coding.bounded(
            learner.predict(prepared.held), learner.extrapolates_
        )
        row_seconds = (now() - fitted + prepared.held_seconds) / len(predictions)
        pipeline = Pipeline([*prepared.steps, (name, learner)])
        trial.fits.append(
            FoldFit(pipeline, predictions, now() - started, prepared.seconds, row_seconds)
        )

    def _prepared(self, steps: tuple[str, ...], fold: int) -> PreparedFold:
        if cached := self._cache.get((steps, fold)):
            return cached
        if steps:
            before, started = self._prepared(steps[:-1], fold), now()
            step = STEPS[steps[-1]](self.problem.classes, self.seed)
            train = step.fit_transform(before.train, self.y[self.train[fold]])
            fitted = now()
            prepared = PreparedFold(
                [*before.steps, (steps[-1], step)],
                train,
                step.transform(before.held),
                before.seconds + now() - started,
                before.held_seconds + now() - fitted,
            )
        else:
            prepared = self._screened(fold)
        held = list(self._cache.values())  # a copy, since other threads add to it
        if sum(len(p.train) * p.train.width for p in held) > _CACHED_CELLS:
            self._cache.clear()
        self._cache[steps, fold] = prepared
        return prepared

    def _screened(self, fold: int) -> PreparedFold:
        """The fold's rows, with the columns that its own training rows choose."""
        rows, train, started = self.rows, self.train[fold], now()
        steps: list[tuple[str, Preprocessor]] = []
        for name, screen in self.problem.screening():
            head = train[: screen.rows_needed(rows)]  # to copy every column of all would be slow
            rows = screen.fit(rows[head], self.y[head]).transform(rows)
            steps.append((name, screen))
        seconds = now() - started
        return PreparedFold(steps, rows[train], rows[self.held[fold]], seconds)
