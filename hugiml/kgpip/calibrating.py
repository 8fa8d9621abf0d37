"""Choose an ensemble's calibration by the metric, on its held-out outputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.limits import TimeLimits
from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.objective import HeldOutRows

_RARITY_POWERS = np.linspace(0, 1, 21)
_NEAR_SHIFTS = np.exp(np.linspace(-0.8, 0.8, 17))
_FAR_SHIFTS = np.exp(np.linspace(-4, 4, 33))  # a user's costs can be very unequal
_MOST_SHIFTED_CLASSES = 30
_FEWEST_SWAYED_ROWS = 30
_LABEL_SHARE = 0.5
_BOLDNESSES = np.exp(np.linspace(-0.5, 0.5, 11))
_SLOPES = np.linspace(0.7, 1.3, 13)
_ERROR_QUANTILES = np.linspace(0.02, 0.98, 25)
_DOUBTED_MISTAKES = 100  # a power that rests on this many is taken halfway
_STRAY_ROWS = 0.3  # of a class that the model ruled out, expected in as many rows as were held out


def calibrated(rows: HeldOutRows, outputs: np.ndarray, limits: TimeLimits) -> Calibration:
    """Thresholds for a metric of labels, a power for one of probabilities, a line for values.

    What `limits` leaves no time for stays as it is.
    """
    objective = rows.objective
    if objective.metric.needs == "labels":
        return Calibration(factors=_class_factors(rows, outputs, limits))
    if rows.classes:
        return _boldness(rows, outputs, limits)
    if objective.is_exact and objective.loss == "squared":
        return objective.uncalibrated  # every learner has fitted the mean already
    return _line(rows, outputs, limits)


def _best(
    options: np.ndarray,
    neutral: float,
    gain: Callable[[float], float],
    limits: TimeLimits,
    jagged: bool = False,
) -> float:
    """The option of most gain and, of several, the nearest to `neutral`.

    A `jagged` curve is smoothed, so that a few rows near a threshold cannot move its peak.
    """
    gains = []
    for option in options:
        if not limits.left:
            return neutral
        gains.append(gain(option))
    defined = np.isfinite(gains)
    if not defined.any():
        return neutral
    curve = np.where(defined, gains, np.min(gains, initial=math.inf, where=defined))
    if jagged:
        curve = gaussian_filter1d(curve, 1.5, mode="nearest")
    peaks = options[curve >= curve.max() - 1e-9 * abs(curve.max())]
    return float(peaks[np.abs(peaks - neutral).argmin()])


def _boldness(rows: HeldOutRows, outputs: np.ndarray, limits: TimeLimits) -> Calibration:
    metric, count = rows.objective.metric, len(rows.y)
    smoothed = Calibration(smoothing=float(f"{min(_STRAY_ROWS / count, 0.01):.2g}"))

    def gain(power: float) -> float:
        calibration = replace(smoothed, power=power)
        if metric.needs == "scores":  # a ranking cannot tell, and the probabilities may be used
            return -rows.smooth_loss(calibration.probabilities(outputs))
        return metric.sign * rows.score(outputs, calibration)

    # Only its mistakes show how bold a model may be: without any, the boldest power wins.
    mistakes = (outputs.argmax(1) != rows.y).mean() * rows.independent
    power = _best(_BOLDNESSES, 1.0, gain, limits) ** (mistakes / (mistakes + _DOUBTED_MISTAKES))
    return replace(smoothed, power=round(float(power), 4))


def _line(rows: HeldOutRows, outputs: np.ndarray, limits: TimeLimits) -> Calibration:
    """A shift by some quantile of the errors, then a slope, then the shift again."""
    line, sign = rows.objective.uncalibrated, rows.objective.metric.sign

    def tuned(name: str, options: np.ndarray) -> Calibration:
        def gain(value: float) -> float:
            return sign * rows.score(outputs, replace(line, **{name: value}))

        current = getattr(line, name)
        best = _best(np.append(options, current), current, gain, limits)
        return replace(line, **{name: round(best, 4)})

    def shifts() -> np.ndarray:
        return np.quantile(rows.y - line.slope * outputs[:, 0], _ERROR_QUANTILES)

    line = tuned("shift", shifts())
    line = tuned("slope", _SLOPES)
    return tuned("shift", shifts())


def _class_factors(rows: HeldOutRows, probabilities: np.ndarray, limits: TimeLimits) -> np.ndarray:
    """First one power of the classes' rarity, then a shift for each class."""
    gain, classes = _decision_gain(rows, probabilities), rows.classes

    def power_gain(power: float) -> float:
        return gain((probabilities * rows.rarity**power).argmax(1))

    power = _best(_RARITY_POWERS, 0.0, power_gain, limits, jagged=True)
    factors, shifts = rows.rarity.astype(float) ** power, _FAR_SHIFTS
    shifted: Sequence[int] = range(classes) if classes > 2 else [1]
    if rows.objective.built_in in ("f1_macro", "balanced_accuracy", "accuracy"):
        # These favour no class but for its rarity, so the power has done most of the work.
        shifted, shifts = range(classes) if classes > 2 else [], _NEAR_SHIFTS
    for one in shifted if classes <= _MOST_SHIFTED_CLASSES else ():
        factors[one] *= _class_shift(probabilities * factors, one, shifts, gain, limits)
    return factors.round(4)


def _class_shift(
    scores: np.ndarray,
    one: int,
    shifts: np.ndarray,
    gain: Callable[[np.ndarray], float],
    limits: TimeLimits,
) -> float:
    own = scores[:, one].copy()
    scores[:, one] = -1
    rival, rivals_score = scores.argmax(1), scores.max(1)

    def decided(shift: float) -> np.ndarray:
        return np.where(own * shift > rivals_score, one, rival)

    if (decided(shifts[0]) != decided(shifts[-1])).sum() < _FEWEST_SWAYED_ROWS:
        return 1.0
    return _best(shifts, 1.0, lambda shift: gain(decided(shift)), limits, jagged=True)


def _decision_gain(rows: HeldOutRows, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    """Scores the class numbers decided for the rows, so that higher is better.

    A built-in metric is scored against labels blended with the probabilities, which are less noisy.
    """
    objective, classes = rows.objective, rows.classes
    metric, labels = objective.metric, objective.coding.labels
    blend = _LABEL_SHARE * target_matrix(rows.y, classes) + (1 - _LABEL_SHARE) * probabilities
    blend = blend if rows.weights is None else blend * rows.weights[:, None]
    totals = blend.sum(0)

    def macro_f1(decided: np.ndarray) -> float:
        """The default, at a hundredth of the cost of a call of scikit-learn."""
        hits = np.bincount(decided, blend[np.arange(len(blend)), decided], classes)
        claimed = np.bincount(decided, rows.weights, classes)
        return float(np.mean(2 * hits / (claimed + totals + 1e-9)))

    def blended(decided: np.ndarray) -> float:
        confusion = np.array([np.bincount(decided, column, classes) for column in blend.T])
        true, said = np.nonzero(confusion)
        score = metric.score(labels[true], labels[said], objective.classes, confusion[true, said])
        return metric.sign * score

    def plain(decided: np.ndarray) -> float:
        return metric.sign * rows.score(target_matrix(decided, classes), objective.uncalibrated)

    if objective.built_in == "f1_macro":
        return macro_f1
    can_blend = objective.built_in and metric.takes_weights and classes <= _MOST_SHIFTED_CLASSES
    return blended if can_blend else plain
