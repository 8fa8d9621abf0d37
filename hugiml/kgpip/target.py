"""The target as learners see it, class numbers or standardised values, and the way back."""

from dataclasses import dataclass

import numpy as np

from hugiml.columns import Target
from hugiml.errors import InputError

_MARGIN = 0.25  # of the target's range


@dataclass(frozen=True, eq=False)
class TargetCoding:
    task: str
    labels: np.ndarray  # sorted; empty for regression
    centre: float = 0.0
    scale: float = 1.0
    extremes: tuple[float, float] = (0.0, 0.0)  # of the standardised values

    @property
    def classes(self) -> int:
        """0 for regression."""
        return len(self.labels)

    @property
    def resolution(self) -> float:
        """How far from zero a zero may land, once standardised in float32 and brought back."""
        return 1e-6 * abs(self.centre)

    def values(self, standardised: np.ndarray) -> np.ndarray:
        return standardised.astype(float) * self.scale + self.centre

    def bounded(self, outputs: np.ndarray, extrapolates: bool = False) -> np.ndarray:
        """Keep values near the target's range, where one wild prediction cannot ruin the score."""
        if self.classes:
            return np.nan_to_num(outputs, nan=1 / self.classes)
        low, high = self.extremes
        margin = np.inf if extrapolates else _MARGIN * (high - low)
        return np.clip(np.nan_to_num(outputs), low - margin, high + margin)


def encoded(target: Target) -> tuple[TargetCoding, np.ndarray]:
    """The coding of a target, and its rows in that coding."""
    task, labels, y = target.task, target.classes, target.y
    if len(labels):
        return TargetCoding(task, labels), y
    if not (np.abs(y) < 1e150).all():  # their squares must be finite too
        raise InputError("for regression, y must hold finite numbers below 1e150")
    centre, scale = float(y.mean()), float(y.std())
    coded = ((y - centre) / (scale or 1)).astype(np.float32)
    return TargetCoding(
        task, labels, centre, scale, (float(coded.min()), float(coded.max()))
    ), coded
