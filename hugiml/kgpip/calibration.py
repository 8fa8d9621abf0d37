"""The last touch to an ensemble's output, and what it then predicts."""

from dataclasses import dataclass

import numpy as np

from hugiml.kgpip.target import TargetCoding


@dataclass(frozen=True, eq=False)
class Calibration:
    """By default it changes nothing. Only the part that the metric can see is ever set."""

    factors: np.ndarray | float = 1.0  # of the probabilities, to decide a class
    power: float = 1.0  # of the probabilities; above 1 makes them bolder
    smoothing: float = 0.0  # the share of probability that is spread evenly
    slope: float = 1.0  # of the standardised values
    shift: float = 0.0
    floor: float | None = None  # the least value predicted, in the target's units

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        odds = outputs.astype(float) ** self.power
        shares = odds / odds.sum(1, keepdims=True)
        return (1 - self.smoothing) * shares + self.smoothing / outputs.shape[1]

    def predictions(self, outputs: np.ndarray, coding: TargetCoding) -> np.ndarray:
        """Labels, or values in the target's units."""
        if coding.classes:
            return coding.labels[(outputs * self.factors).argmax(1)]
        values = coding.values(self.slope * outputs[:, 0].astype(float) + self.shift)
        return values if self.floor is None else np.maximum(values, self.floor)
