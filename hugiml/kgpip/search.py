"""Which pipeline to fit next, and on how many folds.

The search explores on the first folds only. It stops when the time left is what its ensemble needs
to be fitted on the others, which sharpens the weights and thresholds and averages more models.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from hugiml.kgpip import ensemble, spaces
from hugiml.kgpip.folds import SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.pipelines import FIT_ERRORS, FORESTS, PipelineSpec, steps_for
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.tuning import Tuner

if TYPE_CHECKING:
    from hugiml.kgpip.advice import Suggestion

SAFETY = Skeleton((), "linear")
SAMPLED = 1.4  # a refit with this many times a fold's rows leaves the fold's fit far behind
_EXPLORING_SHARE = 0.42  # at least; a small table's ensemble leaves more
_FIT_SHARE = 0.08
_WANTED_TRIALS = 16
_MOST_KEPT = 30
_LIGHT = 0.08
_RACE_MARGIN = 1.2


class PipelineSearch:
    def __init__(self, folds: SearchFolds, limits: TimeLimits, unseen: float) -> None:
        """`unseen` is the number of rows that a refit could use, over those of a fold's fit."""
        self.folds, self.limits, self.unseen = folds, limits, unseen
        self.seconds = limits.left
        self.depth = self._affordable_depth()
        self.trials: list[Trial] = []
        self.members: dict[Trial, float] = {}
        self.history: list[dict[str, Any]] = []
        learner = SAFETY.learner
        safety = Trial(
            PipelineSpec(steps_for(SAFETY, folds.rows), learner, spaces.completed(learner, {}))
        )
        while len(safety.fits) < self.depth:
            folds.extend(safety, self._fit_limits(0.5))
        self._keep(safety)

    def explore(self, suggestions: "list[Suggestion]") -> None:
        tuners = self._tuners(suggestions)
        while self.limits.left > self._reserved():
            tuner = self._most_promising(tuners)
            started, trial = now(), Trial(tuner.ask())
            loss = self._race(trial)
            tuner.tell(trial, loss, now() - started)

    def deepen(self) -> None:
        """Fit the shortlist on further folds, while that leaves time for the refits."""
        while self.depth < self.folds.count:
            heavy = [trial for trial, weight in self.members.items() if weight > _LIGHT]
            for shortlist in (self._shortlist(), list(self.members), heavy):
                fold_seconds = 1.1 * sum(trial.seconds for trial in shortlist)
                rest = min(self._refit_seconds(), self._deepening_seconds(self.depth + 1))
                if fold_seconds + rest < self.limits.left:
                    break
            else:
                return
            for trial in shortlist:
                if self.limits.left < 1.5 * trial.seconds or not self._extended(trial):
                    return
            self.depth += 1
            self.trials = shortlist
            self._select()

    def held_out_predictions(self) -> np.ndarray:
        return np.sum([w * trial.predictions(self.depth) for trial, w in self.members.items()], 0)

    def _affordable_depth(self) -> int:
        rows = self.folds.rows
        breadth = math.sqrt((1 + rows.width / 20) * (1 + self.folds.classes / 4))
        typical = 0.04 + 5e-5 * len(rows) * breadth  # seconds for a fit
        return int(np.clip(self.seconds / 2 / _WANTED_TRIALS / typical, 1, self.folds.count))

    def _tuners(self, suggestions: "list[Suggestion]") -> list[Tuner]:
        """Skeletons that come to the same steps on this table share a tuner."""
        tuners: dict[tuple[tuple[str, ...], str], Tuner] = {}
        rows = len(self.folds.train[0])
        for suggestion in suggestions:
            learner = suggestion.skeleton.learner
            steps = steps_for(suggestion.skeleton, self.folds.rows)
            starts = [
                spaces.scaled(learner, start, rows, self.folds.classes, self.seconds)
                for start in suggestion.starts or [{}]
            ]
            tuner = Tuner(steps, learner, starts, self.folds.seed + len(tuners))
            tuners.setdefault((steps, learner), tuner)
        return list(tuners.values())

    def _most_promising(self, tuners: list[Tuner]) -> Tuner:
        """Time goes to each skeleton in proportion to its promise.

        Before its first trial, that is its place in the advice. Afterwards it is its rank by loss
        and its weight in the ensemble.
        """
        tried = sorted((tuner for tuner in tuners if tuner.count), key=lambda tuner: tuner.loss)
        typical = np.mean([tuner.seconds / tuner.count for tuner in tried]) if tried else 1.0

        def urgency(tuner: Tuner) -> float:
            if not tuner.count:
                return 0.88 ** tuners.index(tuner) / typical
            weight = sum(
                weight
                for trial, weight in self.members.items()
                if (trial.spec.steps, trial.spec.learner) == (tuner.steps, tuner.learner)
            )
            promise = weight + 0.5 * 0.6 ** tried.index(tuner)
            # Quick trials are charged too: each is a chance to fit the folds' noise.
            spent = max(tuner.seconds, tuner.count * 0.8 * typical)
            return promise / (spent + spent / tuner.count)

        return max(tuners, key=urgency)

    def _race(self, trial: Trial) -> float:
        """Fit fold after fold, unless the trial is hopeless. Returns its loss, or an estimate."""
        leader = self._ranked()[0]
        for done in range(1, self.depth + 1):
            if not self._extended(trial):
                return math.inf
            ratio = (self.folds.loss(trial, done) + 1e-12) / (self.folds.loss(leader, done) + 1e-12)
            if done < self.depth and (self._is_hopeless(trial, leader) or self._is_late(trial)):
                self._record(trial)
                return ratio * self.folds.loss(leader, self.depth)
        self._keep(trial)
        return self.folds.loss(trial, self.depth)

    def _is_hopeless(self, trial: Trial, leader: Trial) -> bool:
        """Whether it is worse than the leader by a margin, and by more than chance explains."""
        own, best = (
            np.square(self.folds.errors(t, len(trial.fits))).sum(1) for t in (trial, leader)
        )
        excess = own - _RACE_MARGIN * best
        return bool(excess.mean() > excess.std() / math.sqrt(len(excess)))

    def _is_late(self, trial: Trial) -> bool:
        return self.limits.left < 2 * trial.seconds

    def _extended(self, trial: Trial) -> bool:
        share = 0.5 if trial.spec.learner in FORESTS else 1  # a few trees show a forest's worth
        try:
            self.folds.extend(trial, self._fit_limits(share))
        except FIT_ERRORS as error:  # the others may still work
            self.history.append(trial.spec.described() | {"error": repr(error)})
            return False
        return True

    def _fit_limits(self, share: float) -> TimeLimits:
        seconds = share * _FIT_SHARE * self.seconds / math.sqrt(self.depth)
        return TimeLimits(now() + min(seconds, 0.6 * self.limits.left), self.limits.row_seconds / 2)

    def _record(self, trial: Trial) -> None:
        loss = self.folds.loss(trial, len(trial.fits))
        facts = {"folds": len(trial.fits), "loss": loss, "seconds": trial.seconds}
        self.history.append(trial.spec.described() | facts)

    def _keep(self, trial: Trial) -> None:
        self._record(trial)
        self.trials.append(trial)
        self._select()
        shortlist = self._shortlist()
        # Forests take too much memory to be kept on the chance that they are wanted later.
        spare = [t for t in self._ranked() if t not in shortlist and t.spec.learner not in FORESTS]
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

    def _reserved(self) -> float:
        """The seconds that exploring must leave, so that even its next trial is safe."""
        slowest = self.depth * max(trial.seconds for trial in self.trials)
        needed = self._deepening_seconds(self.depth) + self._refit_seconds() + slowest
        # A fit's first step cannot be stopped, so an untried learner gets a wide berth.
        floor = 2 * _FIT_SHARE * self.seconds
        return float(np.clip(needed, floor, (1 - _EXPLORING_SHARE) * self.seconds))

    def _deepening_seconds(self, depth: int) -> float:
        """From `depth` to the last fold. Infinite if only a refit would do the members justice."""
        if self.unseen > SAMPLED or sum(w for t, w in self.members.items() if t.hungry) > 0.3:
            return math.inf
        return 1.1 * (self.folds.count - depth) * sum(trial.seconds for trial in self.members)

    def _refit_seconds(self) -> float:
        """For the heavier members. The light ones can make do with their fits on the folds."""
        least = 0.4 * max(self.members.values())
        return sum(t.refit_seconds(self.unseen) for t, w in self.members.items() if w >= least)
