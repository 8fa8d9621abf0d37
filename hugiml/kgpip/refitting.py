"""Spend the time that a search has left on refitting its members."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np
from sklearn.pipeline import Pipeline

from hugiml.kgpip import spaces
from hugiml.kgpip.folds import Trial
from hugiml.kgpip.learners.base import FEWEST_ROWS
from hugiml.kgpip.limits import UNLIMITED, TimeLimits, now
from hugiml.kgpip.members import Member
from hugiml.kgpip.pipelines import FIT_ERRORS, FORESTS, MODELS, FitContext, PipelineSpec
from hugiml.kgpip.search import SAMPLED, PipelineSearch
from hugiml.kgpip.table import EncodedRows

_MOST_LENGTHENING = 8.0
_MOST_REFITS = 12


def fitted(
    spec: PipelineSpec,
    rows: EncodedRows,
    y: np.ndarray,
    problem: FitContext,
    seed: int,
    limits: TimeLimits = UNLIMITED,
) -> Pipeline:
    return spec.build(problem, seed).fit(rows, y, **{f"{spec.learner}__limits": limits})


class Refitting:
    def __init__(self, search: PipelineSearch, rows: EncodedRows, y: np.ndarray) -> None:
        self.search, self.rows, self.y = search, rows, y
        spare = search.limits.row_seconds - sum(trial.row_seconds for trial in search.members)
        self.row_seconds = {
            trial: trial.row_seconds + max(spare, 0) * weight
            for trial, weight in search.members.items()
        }
        self.members = {
            trial: Member(
                replace(trial.spec, settings=trial.settled()),
                round(weight, 6),
                fold_fits=[fit.pipeline for fit in trial.fits],
            )
            for trial, weight in search.members.items()
        }
        self._repeatable: dict[Trial, tuple[float, int]] = {}  # a refit's seconds and rows
        self._begun: Counter[Trial] = Counter()  # refits, including those that are running

    def run(self) -> list[Member]:
        """Refit each member, heaviest first, and then again with other seeds while time lasts."""
        workers = self.search.workers
        workers.each(self._refit_in_turn, workers.lanes(list(self.members), attrgetter("seconds")))
        if not self.search.budget.trials:
            workers.drain(self._next_repeat, self._repeat)
        for trial, member in self.members.items():
            if self.search.folds.are_in_time:  # at most the fit that saw the latest rows remains
                del member.fold_fits[0 if member.refits else 1 :]
            del member.fold_fits[self._most_models(trial) - len(member.refits) :]
        return list(self.members.values())

    def _refit_in_turn(self, trials: list[Trial]) -> None:
        for index, trial in enumerate(trials):
            seconds = self._share(trial, trials[index:])
            is_instant = trial.spec.learner == "linear" and len(self.y) <= FEWEST_ROWS
            if seconds > 1.3 * trial.seconds or is_instant:
                with suppress(*FIT_ERRORS):  # its fits on the folds remain
                    self._refit(trial, seconds)

    def _next_repeat(self) -> tuple[Trial, int] | None:
        """The member that gains most from another refit, and that refit's number."""
        worthwhile = [trial for trial in self._repeatable if self._can_repeat(trial)]
        if not worthwhile:
            return None
        trial = max(worthwhile, key=self._gain)
        self._begun[trial] += 1
        return trial, self._begun[trial] - 1

    def _repeat(self, job: tuple[Trial, int]) -> None:
        trial, number = job
        member, (seconds, size) = self.members[trial], self._repeatable[trial]
        member.refits.append(self._fitted(trial, member.spec, size, 1.3 * seconds, number))

    def _share(self, trial: Trial, waiting: list[Trial]) -> float:
        """The seconds for a refit: a plain one's, and its part of what the others leave."""
        left, unseen = 0.96 * self.search.limits.left, self.search.unseen
        plain = {other: 1.25 * min(unseen, SAMPLED) * other.seconds for other in waiting}
        claims = {
            other: self.members[other].weight * (1 if other.hungry or unseen > SAMPLED else 0.1)
            for other in waiting
        }
        part = claims[trial] / sum(claims.values())
        spare = max(left - sum(plain.values()), 0)
        return min(left, max(plain[trial] + part * spare, 0.8 * part * left))

    def _refit(self, trial: Trial, seconds: float) -> None:
        """Time beyond a fold's goes to more rows and, if that helps, to a longer fit."""
        member, growth, started = self.members[trial], seconds / trial.seconds, now()
        spec, learner = member.spec, MODELS[member.spec.learner]
        least = SAMPLED if self.search.unseen <= SAMPLED else 1.25  # all rows, if they are near
        larger = min(self.search.unseen, max(least, growth ** (0.5 if trial.hungry else 0.7)))
        longer = min(growth / larger, _MOST_LENGTHENING if trial.hungry else larger**0.5)
        settings = learner.lengthened(spec.settings, max(longer, 1), trial.hungry)
        spec = replace(spec, settings=spaces.completed(spec.learner, settings))
        size = round(larger * len(self.search.folds.train[0]))
        member.refits.append(refit := self._fitted(trial, spec, size, seconds, 0))
        self._begun[trial] = 1
        settings = spaces.completed(spec.learner, refit[-1].settings_)
        member.spec = replace(spec, settings=settings)
        outgrown = larger > SAMPLED or (trial.hungry and growth > 2.5)
        if outgrown or not learner.noisy:
            member.fold_fits.clear()
        if learner.noisy and spec.learner not in FORESTS:
            self._repeatable[trial] = now() - started, size

    def _fitted(
        self, trial: Trial, spec: PipelineSpec, size: int, seconds: float, number: int
    ) -> Pipeline:
        folds, limits = self.search.folds, TimeLimits(now() + seconds, self.row_seconds[trial])
        seed = folds.seed + number
        return fitted(spec, self.rows[:size], self.y[:size], folds.problem, seed, limits)

    def _most_models(self, trial: Trial) -> int:
        """As many as the time for predicting allows."""
        return max(1, int(min(self.row_seconds[trial] / trial.row_seconds, 100)))

    def _can_repeat(self, trial: Trial) -> bool:
        room = self._begun[trial] < min(_MOST_REFITS, self._most_models(trial))
        return room and 1.4 * self._repeatable[trial][0] < self.search.limits.left

    def _gain(self, trial: Trial) -> float:
        """The variance that one more fit removes from the ensemble, for each of its seconds."""
        member = self.members[trial]
        fits = self._begun[trial] + len(member.fold_fits)
        return (member.weight / fits) ** 2 / self._repeatable[trial][0]
