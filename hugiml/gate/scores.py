"""The three rules on scores: for one case, for a model's datasets, and for secondary scores."""

from collections import Counter
from collections.abc import Iterator
from math import isnan
from statistics import fmean, median

import numpy as np
import scipy  # its parts load on first use

from hugiml.gate.changes import Change, grouped
from hugiml.gate.findings import Finding
from hugiml.gate.rule import GateRule
from hugiml.gate.thresholds import Thresholds
from hugiml.stats.significance import DECIMALS, NEGLIGIBLE, holm

_FEWEST_DATASETS = 3
_SECONDARY_MARGIN = 2  # times the noise, since each case has several secondary scores


def score_findings(
    changes: list[Change], secondary: list[Change], rule: GateRule, thresholds: Thresholds
) -> Iterator[Finding]:
    noise = rule.noise(changes, thresholds)
    clear = {c for c in changes if abs(c.gain) > max(thresholds.case_drop, noise[c])}
    yield from (_one_case(change, noise[change]) for change in changes if change in clear)
    yield from _trends(changes, clear, rule.alpha(thresholds), thresholds.consistent_drop)
    fallen = {change.case for change in clear if change.gain < 0}
    yield from _collapses([c for c in secondary if c.case not in fallen], rule, thresholds)


def _trends(
    changes: list[Change], clear: set[Change], alpha: float, least: float
) -> Iterator[Finding]:
    """Each model is judged on the datasets where it moved at all, in whatever metric."""
    n_datasets = Counter(change.case[1] for change in changes)
    moved = (change for change in changes if abs(change.gain) >= NEGLIGIBLE)
    groups = [g for g in grouped(moved, lambda c: c.case[1]) if len(g) >= _FEWEST_DATASETS]
    for direction in (-1, 1):
        # A case that clearly went the other way is a finding of its own, and hides nothing.
        judged = [[c for c in g if c not in clear or c.gain * direction > 0] for g in groups]
        p_values = holm(np.array([_sign_test(group, direction) for group in judged]))
        for group, p_value in zip(judged, p_values, strict=True):
            agreeing = [change for change in group if change.gain * direction > 0]
            if p_value >= alpha or len(agreeing) < _FEWEST_DATASETS:
                continue
            sizes = [change.gain * direction for change in group]
            for how, size in {"on average": fmean(sizes), "in the median": median(sizes)}.items():
                if round(size, DECIMALS) > least:
                    where = f"on {len(agreeing)} of {n_datasets[group[0].case[1]]} datasets"
                    amount = f"by {_amount(group, size)} {how} (p = {p_value:.2g})"
                    yield _movement(agreeing, f"{where}, {amount}")
                    break


def _sign_test(changes: list[Change], direction: int) -> float:
    """The chance that so many of the folds that moved go this way, were each a coin toss."""
    gains = direction * np.concatenate([[], *(change.fold_gains for change in changes)])
    agreeing, against = (gains >= NEGLIGIBLE).sum(), (gains <= -NEGLIGIBLE).sum()
    return float(scipy.special.bdtr(against, agreeing + against, 0.5))


def _collapses(changes: list[Change], rule: GateRule, thresholds: Thresholds) -> Iterator[Finding]:
    if thresholds.secondary_drop == np.inf:
        return
    noise = rule.noise([change for change in changes if not isnan(change.after)], thresholds)
    for of_case in grouped(changes, lambda change: change.case):
        told = []
        for change in of_case:
            if change not in noise:
                told.append(f"{change.metric} can no longer be computed")
            elif -change.gain > max(thresholds.secondary_drop, _SECONDARY_MARGIN * noise[change]):
                told.append(f"{change.metric} {_values(change)}")
        if told:
            reason = f"secondary scores collapsed: {', '.join(told)}"
            yield Finding("regression", reason, (of_case[0].case,))


def _one_case(change: Change, noise: float) -> Finding:
    values = f"{_values(change)}; noise could explain {_amount([change], noise)}"
    return _movement([change], f"by {_amount([change], abs(change.gain))} ({values})")


def _movement(changes: list[Change], size: str) -> Finding:
    first = changes[0]
    if any(change.metric != first.metric for change in changes):
        reason = f"scores got {'worse' if first.gain < 0 else 'better'} {size}"
    else:
        reason = f"{first.metric} {'fell' if first.after < first.before else 'rose'} {size}"
    cases = tuple(change.case for change in changes)
    return Finding("regression" if first.gain < 0 else "improvement", reason, cases)


def _values(change: Change) -> str:
    form = ".5g" if change.has_units else ".4f"
    return f"{change.before:{form}} -> {change.after:{form}}"


def _amount(changes: list[Change], gain: float) -> str:
    return f"{gain:.1%}" if all(change.has_units for change in changes) else f"{gain:.4f}"
