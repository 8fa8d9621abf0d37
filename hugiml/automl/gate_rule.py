"""The gate's rule under a time budget, where the clock can move a score."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from statistics import NormalDist, median

from hugiml.automl.budgets import is_spent
from hugiml.gate.changes import Change, grouped
from hugiml.gate.resolution import resolution
from hugiml.gate.rule import GateRule
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key, values_of
from hugiml.results.records import CaseRecord, Run

_CONDITIONS = {"cores": "number of cores", "runs": "number of runs", "seed": "seed"}
_ASSUMED_SPREAD = 0.03  # of a single run, which shows none of its own
_LARGEST_SPREAD = 0.05  # or an uneven collapse would excuse itself


class AutoMLGateRule(GateRule):
    noise_in_words = "what its table can show and the noise between runs"

    def noise(self, changes: list[Change], thresholds: Thresholds) -> dict[Change, float]:
        z = -NormalDist().inv_cdf(thresholds.automl_alpha / max(len(changes), 1))
        noise = {}
        for group in grouped(changes, lambda change: (change.case[1], change.metric)):
            # Three runs can agree by chance, so no case counts as quieter than the typical one.
            typical = median(map(_spread, group))
            for change in group:
                error = max(_spread(change), typical) / sqrt(len(change.new))
                noise[change] = max(thresholds.case_drop + z * error, resolution(change))
        return noise

    def alpha(self, thresholds: Thresholds) -> float:
        return thresholds.automl_alpha

    def other_conditions(self, baseline: Run, run: Run) -> Iterator[str]:
        """Memory is no reason: it varies with the machine."""
        old, new = baseline.settings.budgets, run.settings.budgets
        if list(old.values()) != list(new.values()):
            yield f"the time budget changed from {','.join(old)} to {','.join(new)}"
        for setting, what in _CONDITIONS.items():
            before, after = (",".join(map(str, values_of(r, setting))) for r in (baseline, run))
            if before != after:
                yield f"the {what} changed from {before} to {after}"

    def untimed(self, changes: list[Change]) -> dict[Key, str]:
        # By the baseline alone, so that a system that starts to use up its budget is found slower.
        spent = {change.case for change in changes if _spends_budget(change.records[0])}
        cases = Counter(change.case[1] for change in changes)
        spending = Counter(system for _, system in spent)
        return {
            change.case: "the budget sets the time of a system that spends it"
            for change in changes
            if change.case in spent or 2 * spending[change.case[1]] > cases[change.case[1]]
        }


def _spread(change: Change) -> float:
    """The standard deviation of one run's change. Its two sides share their split and seed."""
    if len(change.new) == 1:
        return _ASSUMED_SPREAD
    return min(float(change.fold_gains.std(ddof=1)), _LARGEST_SPREAD)


def _spends_budget(case: CaseRecord) -> bool:
    return any(is_spent(case.budget_seconds or 0, run) for run in case.folds)
