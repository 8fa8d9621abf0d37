"""The hyperparameters to try next for one skeleton."""

import math

import numpy as np
from flaml import tune
from flaml.tune.searcher.flow2 import FLOW2

from hugiml.kgpip import spaces
from hugiml.kgpip.folds import Trial
from hugiml.kgpip.pipelines import PipelineSpec
from hugiml.kgpip.plain import Setting, Settings

_STARTS_TRIED = 3
_STEP = 1.8  # times FLAML's first step, which suits searches of many more trials

Family = tuple[Setting, ...]


def family_of(spec: PipelineSpec) -> Family:
    """All that tuning leaves as it is: the steps, the learner, and the kind of that learner."""
    fixed = (
        spec.settings[name]
        for name, kind in spaces.SPACES[spec.learner].items()
        if isinstance(kind, spaces.OptionSet) and not kind.tuned
    )
    return *spec.steps, spec.learner, *fixed


class Tuner:
    """Tries the neighbours' best settings, then runs FLAML's local search from the best of them."""

    def __init__(
        self, steps: tuple[str, ...], learner: str, starts: list[Settings], seed: int
    ) -> None:
        self.steps, self.learner = steps, learner
        self.family = family_of(PipelineSpec(steps, learner, starts[0]))
        self.loss, self.seconds, self.count = math.inf, 0.0, 0
        self._queue = starts[:_STARTS_TRIED]
        self._best = self._asked = starts[0]
        self._random = np.random.default_rng(seed)
        self._search: FLOW2 | None = None

    def ask(self) -> PipelineSpec:
        self._searching = not self._queue
        self._asked = self._best | self._suggested() if self._searching else self._queue.pop(0)
        return PipelineSpec(self.steps, self.learner, spaces.completed(self.learner, self._asked))

    def tell(self, trial: Trial, loss: float, seconds: float) -> None:
        if self._search and self._searching:
            self._search.on_trial_complete(str(self.count), {"loss": loss})
        self.count += 1
        self.seconds += seconds
        if loss < self.loss:
            self.loss, self._best = loss, trial.spec.settings
            if larger := _enlargement(trial):
                self._queue.insert(0, self._best | larger)

    def _suggested(self) -> Settings:
        if self._search is None:
            self._search = self._started(self._best, self.loss)
        while (settings := self._search.suggest(str(self.count))) is None:  # it has converged
            self._search = self._started(spaces.drawn(self.learner, self._random), None)
        return settings

    def _started(self, settings: Settings, loss: float | None) -> FLOW2:
        start = spaces.tuned(self.learner, settings)
        domains = {name: _domain(spaces.SPACES[self.learner][name]) for name in start}
        search = FLOW2(start, "loss", "min", domains, seed=int(self._random.integers(2**30)))
        search.best_obj = loss
        search.step *= _STEP
        return search


def _enlargement(trial: Trial) -> Settings:
    """For a model that improved to its end: more epochs if there is time, or else larger trees."""
    settings = trial.spec.settings
    if not trial.cut_short:
        is_unfinished = float(trial.settled().get("stop", 0)) > 0.85
        return {"epochs": 3 * int(settings["epochs"])} if is_unfinished else {}
    if "num_leaves" in settings:
        return {"num_leaves": 3 * int(settings["num_leaves"])}
    return {"max_depth": int(settings["max_depth"]) + 3} if "max_depth" in settings else {}


def _domain(kind: spaces.NumberRange | spaces.OptionSet) -> object:
    if isinstance(kind, spaces.OptionSet):
        return tune.choice(list(kind.options))
    return tune.loguniform(kind.low, kind.high)
