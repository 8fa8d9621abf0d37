"""The gate's rule under nested cross-validation, where a seeded model repeats its scores."""

from collections.abc import Iterator

import numpy as np

from hugiml.gate.changes import Change
from hugiml.gate.findings import Finding
from hugiml.gate.resolution import resolution
from hugiml.gate.rule import GateRule
from hugiml.gate.thresholds import Thresholds
from hugiml.stats.significance import NEGLIGIBLE

_DOES_NOT_REPEAT = (
    "its scores moved, though its code, settings, libraries and folds are unchanged. It may draw "
    "random numbers without a seed, read a file or an environment variable, or depend on the "
    "machine"
)


class NestedCVGateRule(GateRule):
    noise_in_words = "what its table can show"

    def noise(self, changes: list[Change], thresholds: Thresholds) -> dict[Change, float]:
        return {change: resolution(change) for change in changes}

    def alpha(self, thresholds: Thresholds) -> float:
        return thresholds.alpha

    def remarks(self, changes: list[Change]) -> Iterator[Finding]:
        for change in changes:
            old, new = change.records
            is_unchanged = new.recipe_hash and new.recipe_hash == old.recipe_hash
            if is_unchanged and np.abs(change.fold_gains).max() >= NEGLIGIBLE:
                yield Finding("does not repeat", _DOES_NOT_REPEAT, (change.case,))
