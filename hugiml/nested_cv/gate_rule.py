"""The gate's rule under nested cross-validation."""

from collections.abc import Iterator

import numpy as np

from hugiml.gate.changes import Change, Finding, many_cases, one_case, trends
from hugiml.gate.rule import GateRule
from hugiml.gate.thresholds import Thresholds
from hugiml.stats.significance import DECIMALS

_FEWEST_UNANIMOUS = 3


class NestedCVGateRule(GateRule):
    def score_findings(self, changes: list[Change], thresholds: Thresholds) -> Iterator[Finding]:
        """Scores repeat on identical folds, so any change is a real one."""
        yield from (one_case(c) for c in changes if abs(c.gain) > thresholds.case_drop)
        for group, direction, p_value in trends(changes, lambda change: np.array([change.gain])):
            gains = np.array([change.gain for change in group])
            mean = round(gains.mean(), DECIMALS)
            significant = p_value < thresholds.alpha and direction * mean > 0
            # The test cannot reject on under five datasets, and a CI baseline is often smaller.
            least = (gains * np.sign(mean)).min()
            unanimous = len(group) >= _FEWEST_UNANIMOUS and least > thresholds.consistent_drop
            if abs(mean) > thresholds.consistent_drop and (significant or unanimous):
                yield many_cases(group, mean, "on average", p_value if significant else None)
