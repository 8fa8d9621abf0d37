"""What the search minimises, for the metric that it was given.

Squared error, log loss and absolute error are means over rows, and are minimised as they are. Any
other metric is blended with the nearest of those, which steadies it: on a few hundred rows, the
pipeline with the best F1 is mostly the luckiest. The metric's share grows with the rows.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from hugiml.columns import Target
from hugiml.errors import InputError
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.losses import Loss, row_losses, target_matrix
from hugiml.kgpip.target import TargetCoding
from hugiml.metrics import Classes, Metric, canonical_name, known_metric, metric_named

# The metrics that rank pipelines exactly as a loss does.
_EXACT: dict[str, Loss] = {
    "r2": "squared",
    "mean_squared_error": "squared",
    "root_mean_squared_error": "squared",
    "brier_score": "squared",
    "d2_brier_score": "squared",
    "log_loss": "log",
    "d2_log_loss_score": "log",
    "mean_absolute_error": "absolute",
    "d2_absolute_error_score": "absolute",
}
# For all others, the nearest loss is the squared one.
_NEAREST: dict[str, Loss] = {
    "median_absolute_error": "absolute",
    "mean_absolute_percentage_error": "absolute",
}
# The held-out rows at which the metric counts as much as the loss.
_HALF_SHARE_ROWS = 300
_HALF_SHARE_ROWS_OF_LABELS = 3000  # good probabilities serve each built-in metric of labels
_RARITY_POWERS = (0.0, 0.5, 1.0)
_RARE = 5  # rows added to every class, so that the rarest are not favoured without evidence


def metric_for(given: str | Metric | None, task: str) -> Metric:
    """The metric that a user gave, or the task's default."""
    if given is None:
        return metric_named("r2" if task == "regression" else "macro_f1")
    metric = metric_named(given) if isinstance(given, str) else given
    if not isinstance(metric, Metric):
        raise InputError(f"metric must be a name or a hugiml.Metric, not {given!r}")
    if task not in metric.tasks:
        suited = " and ".join(metric.tasks)
        raise InputError(f"the metric {metric.name} is for {suited} tasks, and this one is {task}")
    return metric


def positive_place(target: Target, wanted: object) -> int:
    """The place of the positive class: the one `wanted`, or else 1 or true, or else the rarer."""
    labels = target.classes.tolist()
    if wanted is not None and wanted not in labels:
        raise InputError(f"pos_label {wanted!r} is not a class of y, such as {labels[0]!r}")
    if wanted is not None or 1 in labels:
        return labels.index(1 if wanted is None else wanted)
    return int(len(labels) > 2 or 2 * target.y.sum() <= len(target.y))


class Objective:
    """A metric, bound to a target. `y` is the coded target of the training rows."""

    def __init__(
        self, metric: Metric, coding: TargetCoding, y: np.ndarray, classes: Classes | None
    ) -> None:
        self.metric, self.coding, self.classes = metric, coding, classes
        built_in = known_metric(metric.name)
        # A user's own metric may have any name, and a worker has its own copy of a built-in one.
        self.built_in = canonical_name(metric.name) if type(metric) is type(built_in) else ""
        self.is_exact = self.built_in in _EXACT
        self.loss: Loss = (_EXACT | _NEAREST).get(self.built_in, "squared")
        self.class_weights = np.ones(max(coding.classes, 1), np.float32)
        if self.built_in.endswith("_macro") or self.built_in == "balanced_accuracy":
            # Every class counts alike, so an error on a rare one weighs more.
            sizes = np.bincount(y, minlength=coding.classes) + 10.0
            self.class_weights = np.sqrt(len(y) / sizes / len(sizes)).astype(np.float32)
        self.uncalibrated = Calibration(floor=None if self.is_exact else self._floor(y))

    def check(self, y: np.ndarray, weights: np.ndarray | None) -> None:
        """Let a metric that cannot score this target fail now, with its own error."""
        self.metric.check_positive_class(self.classes)
        firsts = np.unique(y, return_index=True)[1] if self.classes else [y.argmin(), y.argmax()]
        rows = np.union1d(firsts, np.arange(min(len(y), 200)))
        sample = HeldOutRows(self, y[rows], None if weights is None else weights[rows])
        self.score(sample, sample.constant, self.uncalibrated)

    def score(self, rows: "HeldOutRows", outputs: np.ndarray, calibration: Calibration) -> float:
        if self.metric.needs in ("proba", "scores"):
            output = calibration.probabilities(outputs)
        else:
            output = calibration.predictions(outputs, self.coding)
        return self.metric.score(rows.truth, output, self.classes, rows.weights)

    def _floor(self, y: np.ndarray) -> float | None:
        """Deviances and logarithmic errors need positive predictions for a target of no less."""
        if self.classes:
            return None
        values = self.coding.values(y)
        if values.min() < -self.coding.resolution:
            return None
        return float(max(values.min(), 1e-3 * np.median(values), 1e-6 * values.mean()))


class HeldOutRows:
    """Judges outputs for some rows. An output has the shape (rows, classes), or (rows, 1)."""

    def __init__(
        self,
        objective: Objective,
        y: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.objective, self.y, self.weights = objective, y, weights
        self.classes = objective.coding.classes
        # A group's rows err together, so as evidence they count once.
        self.units = (
            np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        self.independent = int(self.units.max()) + 1

    @cached_property
    def truth(self) -> np.ndarray:
        """In the user's labels or units."""
        coding = self.objective.coding
        if self.classes:
            return coding.labels[self.y]
        values = coding.values(self.y)
        return np.where(np.abs(values) < coding.resolution, 0, values)

    @cached_property
    def constant(self) -> np.ndarray:
        """The output of a model that knows only the target's mean."""
        mean = np.average(target_matrix(self.y, self.classes), axis=0, weights=self.weights)
        return np.broadcast_to(mean, (len(self.y), len(mean)))

    @cached_property
    def rarity(self) -> np.ndarray:
        """How many times as common as each class the commonest is."""
        sizes = np.bincount(self.y, self.weights, self.classes) + _RARE
        return (sizes.max() / sizes).astype(np.float32)

    def errors(self, outputs: np.ndarray) -> np.ndarray:
        """Weighted, so that a row's squared loss is the sum of their squares."""
        errors = (outputs - target_matrix(self.y, self.classes)) * self.objective.class_weights
        return errors if self.weights is None else errors * np.sqrt(self.weights)[:, None]

    def row_losses(self, outputs: np.ndarray) -> np.ndarray:
        if self.objective.loss == "squared":
            return np.square(self.errors(outputs)).sum(1)
        losses = row_losses(self.objective.loss, outputs, self.y, self.classes)
        return losses if self.weights is None else losses * self.weights

    def racing_losses(self, outputs: np.ndarray) -> np.ndarray:
        """By row. A few rows decide a log loss, so it would seldom show a trial to be hopeless."""
        if self.objective.loss == "absolute":
            return self.row_losses(outputs)
        return np.square(self.errors(outputs)).sum(1)

    def smooth_loss(self, outputs: np.ndarray) -> float:
        return float(self.row_losses(outputs).mean())

    def score(self, outputs: np.ndarray, calibration: Calibration) -> float:
        """The metric, or NaN where it is undefined."""
        try:
            return self.objective.score(self, outputs, calibration)
        except InputError:
            raise
        except (ValueError, ZeroDivisionError):
            # It passed `Objective.check`, so these rows lack a class or the like.
            return math.nan

    def judged(self, outputs: np.ndarray) -> tuple[float, float]:
        """The loss that the search minimises, and the metric."""
        objective, smooth = self.objective, self.smooth_loss(outputs)
        metric, plain = objective.metric, objective.uncalibrated
        if metric.needs == "labels":  # rough thresholds stand in for those that will be tuned
            powers = _RARITY_POWERS if self.rarity.max() > 1.5 else _RARITY_POWERS[:1]
            scores = [self.score(outputs, replace(plain, factors=self.rarity**p)) for p in powers]
            score = metric.sign * float(np.fmax.reduce(metric.sign * np.array(scores)))
        else:
            score = self.score(outputs, plain)
        if objective.is_exact or not 0 < self._span < math.inf:
            return smooth, score
        shortfall = max(metric.sign * (self._best - score) / self._span, 0)
        blamed = self._constant_loss * (shortfall if math.isfinite(shortfall) else 1)
        return (1 - self._metric_share) * smooth + self._metric_share * blamed, score

    @cached_property
    def _metric_share(self) -> float:
        is_noisy = self.objective.built_in and self.objective.metric.needs == "labels"
        half = _HALF_SHARE_ROWS_OF_LABELS if is_noisy else _HALF_SHARE_ROWS
        return self.independent / (self.independent + half)

    @cached_property
    def _best(self) -> float:
        if (best := self.objective.metric.best) is not None:
            return best
        return self.score(target_matrix(self.y, self.classes), self.objective.uncalibrated)

    @cached_property
    def _span(self) -> float:
        """From the constant output to the best. It puts the metric on the scale of the loss."""
        constant = self.score(self.constant, self.objective.uncalibrated)
        return self.objective.metric.sign * (self._best - constant)

    @cached_property
    def _constant_loss(self) -> float:
        return self.smooth_loss(self.constant)
