"""Cross-validation, one fold at a time."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.pipeline import Pipeline

from hugiml.kgpip import spaces
from hugiml.kgpip.learners.base import Settings
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.pipelines import FORESTS, PipelineSpec
from hugiml.kgpip.preprocessors import STEPS, Preprocessor
from hugiml.kgpip.table import EncodedRows, target_matrix

FOLDS = 5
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
    losses: dict[int, float] = field(default_factory=dict)  # by the number of folds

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
    """The folds of shuffled rows, each with its share of every class or range of values."""

    def __init__(self, rows: EncodedRows, y: np.ndarray, classes: int, seed: int) -> None:
        self.rows, self.y, self.classes, self.seed = rows, y, classes, seed
        most_held = min(_MOST_HELD_ROWS, _MOST_HELD_CELLS // max(classes, 1))
        parts = max(min(FOLDS, len(y)), len(y) // most_held)
        part = np.argsort(np.argsort(y, kind="stable")) % parts
        self.count = min(parts, FOLDS)
        self.held = [np.flatnonzero(part == fold) for fold in range(self.count)]
        self.train = [np.flatnonzero(part != fold) for fold in range(self.count)]
        # Macro F1 counts every class alike, so an error on a rare one weighs more.
        sizes = np.bincount(y, minlength=classes) + 10.0 if classes else np.array([len(y)])
        self._weights = np.sqrt(len(y) / sizes / len(sizes)).astype(np.float32)
        self._cache: dict[tuple[tuple[str, ...], int], PreparedFold] = {}

    def truth(self, folds: int) -> np.ndarray:
        return self.y[np.concatenate(self.held[:folds])]

    def errors(self, trial: Trial, folds: int) -> np.ndarray:
        """The held-out rows' weighted errors. A row's loss is the sum of their squares."""
        target = target_matrix(self.truth(folds), self.classes)
        return (trial.predictions(folds) - target) * self._weights

    def loss(self, trial: Trial, folds: int) -> float:
        if folds not in trial.losses:
            trial.losses[folds] = float(np.square(self.errors(trial, folds)).sum(1).mean())
        return trial.losses[folds]

    def extend(self, trial: Trial, limits: TimeLimits) -> None:
        """Fit the trial's spec on its next fold."""
        fold, spec = len(trial.fits), trial.spec
        prepared = self._prepared(spec.steps, fold)
        started = now()
        name, learner = spec.build(self.classes, self.seed + fold).steps[-1]
        valid = prepared.held, self.y[self.held[fold]]
        learner.fit(prepared.train, self.y[self.train[fold]], valid, limits)
        fitted = now()
        predictions = bounded(learner.predict(prepared.held), self.y, self.classes)
        row_seconds = (now() - fitted + prepared.held_seconds) / len(predictions)
        pipeline = Pipeline([*prepared.steps, (name, learner)])
        trial.fits.append(
            FoldFit(pipeline, predictions, now() - started, prepared.seconds, row_seconds)
        )

    def _prepared(self, steps: tuple[str, ...], fold: int) -> PreparedFold:
        if (steps, fold) in self._cache:
            return self._cache[steps, fold]
        if steps:
            before, started = self._prepared(steps[:-1], fold), now()
            step = STEPS[steps[-1]](self.classes, self.seed)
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
            prepared = PreparedFold([], self.rows[self.train[fold]], self.rows[self.held[fold]])
        if sum(len(p.train) * p.train.width for p in self._cache.values()) > _CACHED_CELLS:
            self._cache.clear()
        self._cache[steps, fold] = prepared
        return prepared


def bounded(predictions: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """Keep values near the range of `y`, where one wild prediction cannot ruin the score."""
    if classes:
        return np.nan_to_num(predictions, nan=1 / classes)
    margin = 0.25 * np.ptp(y)
    return np.clip(np.nan_to_num(predictions), y.min() - margin, y.max() + margin)
