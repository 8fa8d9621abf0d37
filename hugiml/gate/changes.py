"""A change of score, and the findings that a protocol's gate rule makes of such changes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hugiml.results.cases import Key
from hugiml.results.records import CaseRecord
from hugiml.stats import significance
from hugiml.stats.significance import DECIMALS, NEGLIGIBLE

Kind = Literal["broken", "regression", "improvement", "time not gated", "not compared"]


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
    records: tuple[CaseRecord, CaseRecord]  # in the baseline and in the run

    @property
    def gain(self) -> float:
        return round(self.after - self.before, DECIMALS)


def grouped(changes: list[Change], key: Callable[[Change], Hashable]) -> list[list[Change]]:
    groups = defaultdict(list)
    for change in changes:
        groups[key(change)].append(change)
    return list(groups.values())


def trends(
    changes: list[Change], observe: Callable[[Change], np.ndarray]
) -> Iterator[tuple[list[Change], float, float]]:
    """Each model's changes in one metric, their direction, and its one-sided p after Holm."""
    groups = grouped(changes, lambda change: (change.case[1], change.metric))
    groups = [group for group in groups if any(abs(change.gain) >= NEGLIGIBLE for change in group)]
    rows = (np.concatenate([observe(change) for change in group]) for group in groups)
    tests = [significance.wilcoxon(row[np.abs(row) >= NEGLIGIBLE][np.newaxis]) for row in rows]
    p_values = significance.holm(np.array([p[0] / 2 for _, p in tests]))
    return zip(groups, (np.sign(total[0]) for total, _ in tests), p_values, strict=True)


def one_case(change: Change, allowance: float = 0.0) -> Finding:
    values = f"{change.before:.4f} -> {change.after:.4f}"
    if allowance >= NEGLIGIBLE:
        values += f"; noise could explain {allowance:.4f}"
    return _movement(change.gain, f"by {abs(change.gain):.4f} ({values})", [change])


def many_cases(group: list[Change], gain: float, how: str, p_value: float | None) -> Finding:
    moved = [change for change in group if change.gain * np.sign(gain) >= NEGLIGIBLE]
    size = f"on {len(moved)} of {len(group)} datasets, by {abs(gain):.4f} {how}"
    return _movement(gain, size if p_value is None else f"{size} (p = {p_value:.2g})", moved)


def _movement(gain: float, size: str, changes: list[Change]) -> Finding:
    reason = f"{changes[0].metric} {'fell' if gain < 0 else 'rose'} {size}"
    cases = tuple(change.case for change in changes)
    return Finding("regression" if gain < 0 else "improvement", reason, cases)
