"""Which changes of score the gate reports: under nested cross-validation, and under a budget."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from statistics import NormalDist, fmean, median
from typing import Literal

import numpy as np

from hugiml.gate import noise
from hugiml.gate.thresholds import Thresholds
from hugiml.results.cases import Key
from hugiml.stats import significance
from hugiml.stats.significance import DECIMALS, NEGLIGIBLE

Kind = Literal["broken", "regression", "improvement", "time not gated", "not compared"]

_FEWEST_UNANIMOUS = 3


@dataclass(frozen=True)
class Finding:
    kind: Kind
    reason: str
    cases: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Change:
    """A case's score in the baseline and in the run."""

    case: Key
    metric: str
    before: float
    after: float
    records: noise.Paired

    @property
    def gain(self) -> float:
        return round(self.after - self.before, DECIMALS)


def exact_findings(changes: list[Change], thresholds: Thresholds) -> Iterator[Finding]:
    """For scores that repeat on identical folds, so that any change is a real one."""
    yield from (_one_case(c) for c in changes if abs(c.gain) > thresholds.case_drop)
    for group, direction, p_value in _trends(changes, lambda change: np.array([change.gain])):
        gains = np.array([change.gain for change in group])
        mean = round(gains.mean(), DECIMALS)
        significant = p_value < thresholds.alpha and direction * mean > 0
        # The test cannot reject on fewer than five datasets, and a CI baseline is often smaller.
        least = (gains * np.sign(mean)).min()
        unanimous = len(group) >= _FEWEST_UNANIMOUS and least > thresholds.consistent_drop
        if abs(mean) > thresholds.consistent_drop and (significant or unanimous):
            yield _many_cases(group, mean, "on average", p_value if significant else None)


def noisy_findings(changes: list[Change], thresholds: Thresholds) -> Iterator[Finding]:
    """For scores that the clock can move, so that a change must also stand out from the noise."""
    errors: dict[Key, float] = {}
    for group in _grouped(changes, lambda change: change.case[1]):
        found = noise.standard_errors([change.records for change in group])
        errors |= {change.case: error for change, error in zip(group, found, strict=True)}
    n_noisy = sum(error > 0 for error in errors.values())
    z = -NormalDist().inv_cdf(thresholds.automl_alpha / max(n_noisy, 1))
    for change in changes:
        allowance = z * errors[change.case]
        if abs(change.gain) > thresholds.case_drop + allowance:
            yield _one_case(change, allowance)
    for group, direction, p_value in _trends(changes, lambda c: noise.run_gains(*c.records)):
        gains = [change.gain for change in group]
        # One wild R² can turn the mean against all the other datasets.
        sizes = {"on average": fmean(gains), "in the median": median(gains)}
        for how, size in sizes.items():
            large = round(size * direction, DECIMALS) > thresholds.consistent_drop
            if large and p_value < thresholds.automl_alpha:
                yield _many_cases(group, size, how, p_value)
                break


def _grouped(changes: list[Change], key: Callable[[Change], Hashable]) -> list[list[Change]]:
    groups = defaultdict(list)
    for change in changes:
        groups[key(change)].append(change)
    return list(groups.values())


def _trends(
    changes: list[Change], observe: Callable[[Change], np.ndarray]
) -> Iterator[tuple[list[Change], float, float]]:
    """Each model's changes in one metric, their direction, and its one-sided p after Holm."""
    groups = _grouped(changes, lambda change: (change.case[1], change.metric))
    groups = [group for group in groups if any(abs(change.gain) >= NEGLIGIBLE for change in group)]
    rows = (np.concatenate([observe(change) for change in group]) for group in groups)
    tests = [significance.wilcoxon(row[np.abs(row) >= NEGLIGIBLE][np.newaxis]) for row in rows]
    p_values = significance.holm(np.array([p[0] / 2 for _, p in tests]))
    return zip(groups, (np.sign(total[0]) for total, _ in tests), p_values, strict=True)


def _one_case(change: Change, allowance: float = 0.0) -> Finding:
    values = f"{change.before:.4f} -> {change.after:.4f}"
    if allowance >= NEGLIGIBLE:
        values += f"; noise could explain {allowance:.4f}"
    return _movement(change.gain, f"by {abs(change.gain):.4f} ({values})", [change])


def _many_cases(group: list[Change], gain: float, how: str, p_value: float | None) -> Finding:
    moved = [change for change in group if change.gain * np.sign(gain) >= NEGLIGIBLE]
    size = f"on {len(moved)} of {len(group)} datasets, by {abs(gain):.4f} {how}"
    return _movement(gain, size if p_value is None else f"{size} (p = {p_value:.2g})", moved)


def _movement(gain: float, size: str, changes: list[Change]) -> Finding:
    reason = f"{changes[0].metric} {'fell' if gain < 0 else 'rose'} {size}"
    cases = tuple(change.case for change in changes)
    return Finding("regression" if gain < 0 else "improvement", reason, cases)
