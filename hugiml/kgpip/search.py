"""Which pipeline to fit next, and on how many folds.

The search explores on the first folds only. It stops when the time left is what its ensemble needs
to be fitted on the others, which sharpens the weights and thresholds and averages more models.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hugiml.kgpip import ensemble, spaces
from hugiml.kgpip.calibrating import calibrated
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.folds import SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.pipelines import FIT_ERRORS, FORESTS, PipelineSpec, steps_for
from hugiml.kgpip.plain import JsonObject
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.tuning import Family, Tuner, family_of
from hugiml.kgpip.workers import Workers

if TYPE_CHECKING:
    from hugiml.kgpip.advice import Suggestion

SAFETY = Skeleton((), "linear")
SAMPLED = 1.4  # a refit with this many times a fold's rows leaves the fold's fit far behind
_EXPLORING_SHARE = 0.42  # at least; a small table's ensemble leaves more
_FIT_SHARE = 0.08
_WANTED_TRIALS = 16
_WANTED_GROUPS = 120
_GROUPED_DEEPENING = 4  # the most that they multiply the folds of a trial by
_LONG_REFITS = 8  # the most that a refit can spend, in plain refits
_REPEATED_REFITS = 3  # that exploring leaves time for, on a table where they are cheap
_MOST_KEPT = 30
_SPARE_SECONDS = 60
_LIGHT = 0.08
_CALIBRATING_SHARE = 0.4  # of the time left, at most
_LEAST_CALIBRATING_SECONDS = 0.05
_RACE_MARGIN = 1.2
_COUNTED_FIT_SHARE = 0.3  # of the time left


@dataclass(frozen=True)
class SearchBudget:
    limits: TimeLimits
    seconds: float  # as the user gave them
    workers: Workers
    # With a count of trials, the clock decides nothing unless time runs short.
    trials: int | None = None


@dataclass(eq=False)
class _Race:
    """A trial on its way through the folds."""

    tuner: Tuner
    trial: Trial
    leader: Trial
    started: float


class PipelineSearch:
    def __init__(self, folds: SearchFolds, budget: SearchBudget, unseen: float) -> None:
        """`unseen` is the number of rows that a refit could use, over those of a fold's fit."""
        self.folds, self.budget, self.unseen = folds, budget, unseen
        self.limits, self.workers = budget.limits, budget.workers
        self.seconds = budget.seconds if budget.trials else self.limits.left
        self.depth = self._affordable_depth()
        self.trials: list[Trial] = []
        self.members: dict[Trial, float] = {}
        self.history: list[JsonObject] = []
        learner = SAFETY.learner
        safety = Trial(
            PipelineSpec(steps_for(SAFETY, folds.rows), learner, spaces.completed(learner, {}))
        )
        while len(safety.fits) < self.depth:
            folds.extend(safety, self._fit_limits(0.5))
        self._keep(safety)

    def explore(self, suggestions: "list[Suggestion]") -> None:
        tuners = self._tuners(suggestions)
        busy: set[Tuner] = set()

        def take() -> _Race | None:
            is_counted_out = len(self.history) + len(busy) == self.budget.trials
            if is_counted_out or len(busy) == len(tuners):
                return None
            tuner = self._most_promising(tuners, busy)
            if self.limits.left <= self._reserved(tuner):
                return None
            busy.add(tuner)
            return _Race(tuner, Trial(tuner.ask(), tuning=tuner.count), self._ranked()[0], now())

        def finish(race: _Race) -> None:
            loss = self._concluded(race)
            race.tuner.tell(race.trial, loss, 1.0 if self.budget.trials else now() - race.started)
            busy.remove(race.tuner)

        self.workers.drain(take, self._run, finish)

    def deepen(self) -> None:
        """Fit the shortlist on further folds, while that leaves time for the refits."""
        while self.depth < self.folds.count and (shortlist := self._affordable_shortlist()):
            self.workers.each(self._extend_if_in_time, self._slowest_first(shortlist))
            if any(len(trial.fits) == self.depth for trial in shortlist):
                return
            self.depth += 1
            self.trials = shortlist
            self._select()

    def calibrate(self) -> Calibration:
        """Let the metric itself have the last word on the weights, and choose the calibration."""
        limits = TimeLimits(now() + _CALIBRATING_SHARE * self.limits.left, self.limits.row_seconds)
        if not self.folds.objective.is_exact and len(self.trials) > 1:
            half = TimeLimits(now() + limits.left / 2, limits.row_seconds)
            self.members = ensemble.refined(
                self.members, self._shortlist(), self.folds, self.depth, half
            )
        outputs = np.sum(
            [w * trial.predictions(self.depth) for trial, w in self.members.items()], 0
        )
        # Thresholds are worth more than a refit, so they get a moment even when time is up.
        limits = TimeLimits(max(limits.until, now() + _LEAST_CALIBRATING_SECONDS))
        return calibrated(self.folds.held_out(self.depth), outputs, limits)

    def _affordable_shortlist(self) -> list[Trial]:
        """The most trials that there is time to fit on one more fold."""
        heavy = [trial for trial, weight in self.members.items() if weight > _LIGHT]
        rest = self._refit_seconds()
        if not self.folds.are_in_time:  # the fits on all folds can stand in for the refits
            rest = min(rest, self._deepening_seconds(self.depth + 1))
        for shortlist in (self._shortlist(), list(self.members), heavy):
            if 1.1 * self.workers.span(t.seconds for t in shortlist) + rest < self.limits.left:
                return shortlist
        return []

    def _slowest_first(self, trials: list[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: -trial.seconds)

    def _affordable_depth(self) -> int:
        rows = self.folds.rows
        breadth = math.sqrt((1 + self.folds.width / 20) * (1 + self.folds.problem.classes / 4))
        typical = 0.04 + 5e-5 * len(rows) * breadth  # seconds for a fit
        work = self.workers.count * self.seconds
        depth = work / 2 / _WANTED_TRIALS / typical
        if rows.groups is not None:  # on a few dozen groups, the best trial is only the luckiest
            wanted = math.ceil(_WANTED_GROUPS / self.folds.held_out(1).independent)
            depth = max(depth, min(wanted, _GROUPED_DEEPENING * depth))
        return int(np.clip(depth, 1, self.folds.count))

    def _tuners(self, suggestions: "list[Suggestion]") -> list[Tuner]:
        """Suggestions that come to the same pipelines on this table share a tuner."""
        tuners: dict[Family, Tuner] = {}
        rows = len(self.folds.train[0])
        for suggestion in suggestions:
            learner = suggestion.skeleton.learner
            steps = steps_for(suggestion.skeleton, self.folds.rows)
            starts = [
                spaces.scaled(learner, start, rows, self.folds.problem.classes, self._core_seconds)
                for start in suggestion.starts or [{}]
            ]
            tuner = Tuner(steps, learner, starts, self.folds.seed + len(tuners))
            tuners.setdefault(tuner.family, tuner)
        return list(tuners.values())

    def _most_promising(self, tuners: list[Tuner], busy: set[Tuner]) -> Tuner:
        """Time goes to each skeleton in proportion to its promise.

        Before its first trial, that is its place in the advice. Afterwards it is its rank by loss
        and its weight in the ensemble.
        """
        tried = sorted((tuner for tuner in tuners if tuner.count), key=lambda tuner: tuner.loss)
        typical = np.mean([tuner.seconds / tuner.count for tuner in tried]) if tried else 1.0

        def urgency(tuner: Tuner) -> float:
            if not tuner.count:
                return 0.92 ** tuners.index(tuner) / typical
            weight = sum(
                weight
                for trial, weight in self.members.items()
                if family_of(trial.spec) == tuner.family
            )
            promise = weight + 0.5 * 0.6 ** tried.index(tuner)
            # Quick trials are charged too: each is a chance to fit the folds' noise.
            spent = max(tuner.seconds, tuner.count * 0.8 * typical)
            return promise / (spent + spent / tuner.count)

        return max((tuner for tuner in tuners if tuner not in busy), key=urgency)

    def _run(self, race: _Race) -> None:
        """Fit fold after fold, unless the trial is hopeless."""
        trial = race.trial
        while self._extended(trial) and len(trial.fits) < self.depth:
            if self._is_hopeless(trial, race.leader) or self.limits.left < 2 * trial.seconds:
                return

    def _concluded(self, race: _Race) -> float:
        """Take note of a trial that has run. Returns its loss, or an estimate."""
        trial, leader, loss = race.trial, race.leader, self.folds.loss
        if trial.error:
            self.history.append(trial.spec.described() | {"error": trial.error})
            return math.inf
        if (done := len(trial.fits)) == self.depth:
            self._keep(trial)
            return loss(trial, done)
        self._record(trial)
        return (loss(trial, done) + 1e-12) / (loss(leader, done) + 1e-12) * loss(leader, self.depth)

    def _is_hopeless(self, trial: Trial, leader: Trial) -> bool:
        """Whether it is worse than the leader by a margin, and by more than chance explains."""
        done = len(trial.fits)
        rows = self.folds.held_out(done)
        own, best = (rows.racing_losses(t.predictions(done)) for t in (trial, leader))
        excess = own - _RACE_MARGIN * best
        return bool(excess.mean() > excess.std() / math.sqrt(rows.independent))

    def _extend_if_in_time(self, trial: Trial) -> None:
        if self.limits.left >= 1.5 * trial.seconds:
            self._extended(trial)

    def _extended(self, trial: Trial) -> bool:
        share = 0.5 if trial.spec.learner in FORESTS else 1  # a few trees show a forest's worth
        try:
            self.folds.prepare(trial)
            self.folds.extend(trial, self._fit_limits(share))
        except FIT_ERRORS as error:  # the others may still work
            trial.error = repr(error)
        return not trial.error

    @property
    def _core_seconds(self) -> float:
        """The budget by which one fit is sized. A fit must still be a small part of the time."""
        return self.seconds * min(self.workers.count, 2)

    def _fit_limits(self, share: float) -> TimeLimits:
        if self.budget.trials:
            return TimeLimits(now() + _COUNTED_FIT_SHARE * self.limits.left)
        seconds = share * _FIT_SHARE * self._core_seconds / math.sqrt(self.depth)
        return TimeLimits(now() + min(seconds, 0.6 * self.limits.left), self.limits.row_seconds / 2)

    def _record(self, trial: Trial) -> None:
        loss, score = self.folds.verdict(trial, len(trial.fits))
        facts = {"folds": len(trial.fits), "loss": loss, "score": score, "seconds": trial.seconds}
        self.history.append(trial.spec.described() | facts)

    def _keep(self, trial: Trial) -> None:
        self._record(trial)
        self.trials.append(trial)
        self._select()
        shortlist = self._shortlist()
        # Forests take too much memory to be kept on the chance that they are wanted later.
        spare = [t for t in self._ranked() if t not in shortlist and t.spec.learner not in FORESTS]
        if not self.budget.trials:  # other models' memory grows with the time that they took
            seconds = np.cumsum([trial.seconds * len(trial.fits) for trial in spare])
            spare = spare[: seconds.searchsorted(_SPARE_SECONDS)]
        self.trials = [*shortlist, *spare][:_MOST_KEPT]

    def _ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda trial: self.folds.loss(trial, self.depth))

    def _select(self) -> None:
        self.members = ensemble.select(self.trials, self.folds, self.depth, self.limits.row_seconds)

    def _shortlist(self) -> list[Trial]:
        """The members, and the best trials of the best few learners in case a fold misled."""
        leaders: dict[str, Trial] = {}
        for trial in self._ranked():
            leaders.setdefault(trial.spec.learner, trial)
        return list(dict.fromkeys([*self.members, *list(leaders.values())[:4]]))

    def _reserved(self, tuner: Tuner) -> float:
        """The seconds that exploring must leave, so that even this tuner's next trial is safe."""
        slowest = self.depth * max(trial.seconds for trial in self.trials)
        refits = self._refit_seconds()
        deepening = min(self._deepening_seconds(self.depth), _LONG_REFITS * refits)
        # A fit's first step cannot be stopped, so an untried skeleton gets a wide berth.
        berth = 2 * _FIT_SHARE * self.seconds
        if tuner.count:
            berth = min(berth, 2 * slowest + _REPEATED_REFITS * refits)
        needed = deepening + refits + slowest
        return float(np.clip(needed, berth, (1 - _EXPLORING_SHARE) * self.seconds))

    def _deepening_seconds(self, depth: int) -> float:
        """From `depth` to the last fold. Infinite if only a refit would do the members justice."""
        if self.unseen > SAMPLED or sum(w for t, w in self.members.items() if t.hungry) > 0.3:
            return math.inf
        return 1.1 * (self.folds.count - depth) * self.workers.span(t.seconds for t in self.members)

    def _refit_seconds(self) -> float:
        """For the heavier members. The light ones can make do with their fits on the folds."""
        least = 0 if self.folds.are_in_time else 0.4 * max(self.members.values())
        heavier = (trial for trial, weight in self.members.items() if weight >= least)
        return self.workers.span(trial.refit_seconds(self.unseen) for trial in heavier)
