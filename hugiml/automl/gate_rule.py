"""The gate's rule under a time budget."""

from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist, fmean, median

from hugiml.automl import noise
from hugiml.gate.changes import Change, Finding, grouped, many_cases, one_case, trends
from hugiml.gate.rule import GateRule
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key, values_of
from hugiml.results.records import Run
from hugiml.stats.significance import DECIMALS

_CONDITIONS = {"cores": "number of cores", "runs": "number of runs", "seed": "seed"}


class AutoMLGateRule(GateRule):
    def other_conditions(self, baseline: Run, run: Run) -> Iterator[str]:
        """Memory is no reason: it varies with the machine."""
        old, new = baseline.settings.budgets, run.settings.budgets
        if list(old.values()) != list(new.values()):
            yield f"the time budget changed from {','.join(old)} to {','.join(new)}"
        for setting, what in _CONDITIONS.items():
            before, after = (",".join(map(str, values_of(r, setting))) for r in (baseline, run))
            if before != after:
                yield f"the {what} changed from {before} to {after}"

    def score_findings(self, changes: list[Change], thresholds: Thresholds) -> Iterator[Finding]:
        """The clock can move a score, so a change must also stand out from the noise."""
        errors: dict[Key, float] = {}
        for group in grouped(changes, lambda change: change.case[1]):
            found = noise.standard_errors([change.records for change in group])
            errors |= {change.case: error for change, error in zip(group, found, strict=True)}
        n_noisy = sum(error > 0 for error in errors.values())
        z = -NormalDist().inv_cdf(thresholds.automl_alpha / max(n_noisy, 1))
        for change in changes:
            allowance = z * errors[change.case]
            if abs(change.gain) > thresholds.case_drop + allowance:
                yield one_case(change, allowance)
        for group, direction, p_value in trends(changes, lambda c: noise.run_gains(*c.records)):
            gains = [change.gain for change in group]
            # One wild R² can turn the mean against all the other datasets.
            sizes = {"on average": fmean(gains), "in the median": median(gains)}
            for how, size in sizes.items():
                large = round(size * direction, DECIMALS) > thresholds.consistent_drop
                if large and p_value < thresholds.automl_alpha:
                    yield many_cases(group, size, how, p_value)
                    break

    def untimed(self, changes: list[Change]) -> dict[Key, str]:
        # By the baseline alone, so that a system that starts to use up its budget is found slower.
        spent = {change.case for change in changes if noise.spends_budget(change.records[0])}
        cases = Counter(change.case[1] for change in changes)
        spending = Counter(system for _, system in spent)
        return {
            change.case: "the budget sets the time of a system that spends it"
            for change in changes
            if change.case in spent or 2 * spending[change.case[1]] > cases[change.case[1]]
        }

    def allowance(self, thresholds: Thresholds) -> str:
        return f", beyond the noise between runs at the {thresholds.automl_alpha:g} level"
