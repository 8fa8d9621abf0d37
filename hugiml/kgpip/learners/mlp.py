"""A small neural network whose learning rate reaches zero just as its epochs or its time end.

scikit-learn's network has no such schedule, and stopping it midway wastes most of a short fit.
"""

import math
from collections.abc import Iterator

import numpy as np

from hugiml.kgpip.learners.base import Learner, Validation
from hugiml.kgpip.learners.layers import Architecture
from hugiml.kgpip.learners.optimiser import Adam
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.table import EncodedRows

_CHECKS = 20
_PATIENCE = 5
_UNTIMED_START = 0.04  # of its time, so that a slow first step cannot change a fit that has plenty
_SCALE_SPEED = 4  # the scales and frequencies learn this much faster than the weights
_MOST_EMBEDDED = 60
_MASKS = 50_000  # ways to drop units, read from one random array since drawing is slow


class MLPLearner(Learner):
    noisy = True

    @staticmethod
    def lengthened(settings: Settings, factor: float, hungry: bool) -> Settings:
        if not hungry:
            return settings
        units, epochs = (
            float(settings["units"]) * factor**0.2,
            float(settings["epochs"]) * factor**0.75,
        )
        return settings | {"units": units, "epochs": epochs, "stop": 1.0}

    def row_cost(self, width: int) -> float:
        return 2e-6 + 2e-8 * (width + self.classes)

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix = np.ascontiguousarray(rows.matrix())
        self.architecture_ = Architecture(
            matrix.shape[1],
            self._embedded(matrix),
            [self._count("units")] * self._count("layers"),
            self.classes,
            str(self.settings["activation"]),
        )
        held = (valid[0][:3000], valid[1][:3000]) if valid else None
        best, kept, last = math.inf, 0, 0
        for last, (weights, epochs) in enumerate(self._train(matrix, y, rows.weights, limits), 1):
            loss = self._loss(weights, *held) if held else -last
            if loss < best or not kept:
                best, kept, self.weights_ = loss, last, weights.copy()
            planned = epochs * _CHECKS / last
            if last - kept >= _PATIENCE or last >= _CHECKS * self._number("stop"):
                break
        self.cut_short_ |= planned < 0.9 * self._count("epochs") and kept > 0.8 * _CHECKS
        self.settings_ |= {"epochs": max(1, round(planned)), "stop": kept / _CHECKS}

    def predict(self, rows: EncodedRows) -> np.ndarray:
        return self.architecture_.outputs(self.architecture_.views(self.weights_), rows.tamed())

    def _embedded(self, matrix: np.ndarray) -> np.ndarray:
        """The columns that have most values, of those with more than two."""
        if self.settings["embedding"] == "none":
            return np.zeros(0, int)
        steps = (np.diff(np.sort(matrix[:500], axis=0), axis=0) > 0).sum(0)
        richest = np.argsort(-steps, kind="stable")[:_MOST_EMBEDDED]
        return richest[steps[richest] > 1]

    def _train(
        self, matrix: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None, limits: TimeLimits
    ) -> Iterator[tuple[np.ndarray, float]]:
        """At even intervals, yields the weights' running average and the epochs done."""
        random, net = np.random.default_rng(self.seed), self.architecture_
        weights = net.initial(random, y, self._number("frequency"))
        is_turned = self.settings["optimiser"] == "soap"
        adam = Adam(len(weights), lambda flat: net.views(flat).matrices[:-1] if is_turned else [])
        average, layers, gradient = weights.copy(), net.views(weights), net.views(adam.gradient)
        size = int(np.clip(len(y) // 20, 32, 256))
        size = min(2 * size if is_turned else size, len(y))  # a turned step costs more
        steps = max(_CHECKS, self._count("epochs") * len(y) // size)
        started, seconds, checks = now(), 0.95 * limits.left + 1e-6, 0
        batches = zip(_batches(random, len(y), size), self._masks(random, size), strict=True)
        for step, (batch, masks) in enumerate(batches, 1):
            spent = (now() - started) / seconds
            progress = max(step / steps, spent if spent > _UNTIMED_START else 0)
            rate = self._number("learning_rate") * min(step / 10, 1, max(1.4 * (1 - progress), 0))
            done = net.forward(layers, matrix[batch], masks)
            errors = done.outputs - target_matrix(y[batch], self.classes)
            if self.loss == "absolute":
                np.sign(errors, out=errors)
            if row_weights is not None:
                errors *= row_weights[batch, None]
            net.backward(layers, done, errors, gradient)
            update = adam.direction()
            update[: layers.scales.size + layers.frequencies.size] *= _SCALE_SPEED
            update *= rate
            weights -= update
            if step % 4 == 1:
                kept = layers.frequencies.copy()
                weights *= 1 - min(4 * rate * self._number("weight_decay"), 0.5)
                layers.frequencies[:] = kept  # a smaller phase is no simpler
                average += min(1, 4 * progress / step * 30) * (weights - average)
            if progress * _CHECKS >= checks + 1:
                checks += 1
                yield average, step * size / len(y)
            if progress >= 1:
                return

    def _masks(self, random: np.random.Generator, rows: int) -> Iterator[np.ndarray | None]:
        """For each batch, the factors (layers, rows, units) that drop some hidden values."""
        share, shape = self._number("dropout"), (self._count("layers"), rows, self._count("units"))
        while not share:
            yield None
        size = math.prod(shape)
        factors = (random.random(size + _MASKS, np.float32) > share) / np.float32(1 - share)
        while True:
            yield factors[random.integers(_MASKS) :][:size].reshape(shape)

    def _loss(self, weights: np.ndarray, rows: EncodedRows, y: np.ndarray) -> float:
        outputs = self.architecture_.outputs(self.architecture_.views(weights), rows.tamed())
        return self._mean_loss(outputs, y, rows.weights)


def _batches(random: np.random.Generator, rows: int, size: int) -> Iterator[np.ndarray]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)
