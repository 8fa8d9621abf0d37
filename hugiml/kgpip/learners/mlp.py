"""A small neural network whose learning rate reaches zero just as its epochs or its time end.

scikit-learn's network has no such schedule, and stopping it midway wastes most of a short fit.
As in Holzmüller et al.'s RealMLP, each input has a learned scale, which mutes useless columns.
"""

import math
from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from hugiml.kgpip.learners.base import Learner, Settings, Validation
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.losses import target_matrix
from hugiml.kgpip.table import EncodedRows

_CHECKS = 20
_PATIENCE = 5
_UNTIMED_START = 0.04  # of its time, so that a slow first step cannot change a fit that has plenty
_SCALE_SPEED = 4  # the inputs' scales learn this much faster than the weights


class MLPLearner(Learner):
    noisy = True

    @staticmethod
    def lengthened(settings: Settings, factor: float, hungry: bool) -> Settings:
        if not hungry:
            return settings
        units, epochs = settings["units"] * factor**0.2, settings["epochs"] * factor**0.75
        return settings | {"units": units, "epochs": epochs, "stop": 1.0}

    def row_cost(self, width: int) -> float:
        return 2e-6 + 2e-8 * (width + self.classes)

    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        matrix = np.ascontiguousarray(rows.matrix())
        hidden = [self.settings["units"]] * self.settings["layers"]
        self.sizes_ = [matrix.shape[1], *hidden, max(self.classes, 1)]
        held = (valid[0][:3000], valid[1][:3000]) if valid else None
        best, kept, last = math.inf, 0, 0
        for last, (weights, epochs) in enumerate(self._train(matrix, y, rows.weights, limits), 1):
            loss = self._loss(weights, *held) if held else -last
            if loss < best or not kept:
                best, kept, self.weights_ = loss, last, weights.copy()
            planned = epochs * _CHECKS / last
            if last - kept >= _PATIENCE or last >= _CHECKS * self.settings["stop"]:
                break
        self.cut_short_ |= planned < 0.9 * self.settings["epochs"] and kept > 0.8 * _CHECKS
        self.settings_ |= {"epochs": max(1, round(planned)), "stop": kept / _CHECKS}

    def predict(self, rows: EncodedRows) -> np.ndarray:
        matrix, layers = rows.matrix(), self._layers(self.weights_)
        parts = (matrix[start : start + 1024] for start in range(0, len(matrix), 1024))
        return np.vstack([self._forward(layers, part)[0] for part in parts])

    def _train(
        self, matrix: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None, limits: TimeLimits
    ) -> Iterator[tuple[np.ndarray, float]]:
        """AdamW. At even intervals, yields the weights' running average and the epochs done."""
        random = np.random.default_rng(self.seed)
        weights = self._initial(random, y)
        gradient, momentum, variance, update = np.zeros((4, len(weights)), np.float32)
        average, layers, slopes = weights.copy(), self._layers(weights), self._layers(gradient)
        size = int(np.clip(len(y) // 20, min(32, len(y)), 256))
        steps = max(_CHECKS, self.settings["epochs"] * len(y) // size)
        started, seconds, checks = now(), 0.95 * limits.left + 1e-6, 0
        for step, batch in enumerate(_batches(random, len(y), size), 1):
            spent = (now() - started) / seconds
            progress = max(step / steps, spent if spent > _UNTIMED_START else 0)
            rate = self.settings["learning_rate"] * min(step / 10, 1, max(1.4 * (1 - progress), 0))
            counted = None if row_weights is None else row_weights[batch]
            target = target_matrix(y[batch], self.classes)
            self._backward(layers, slopes, matrix[batch], target, counted)
            gradient += 1e-9  # a dead unit would otherwise decay into slow subnormal numbers
            momentum *= 0.9
            momentum += gradient
            variance *= 0.98
            variance += np.square(gradient, out=update)
            np.sqrt(variance, out=update)
            update += 1e-6
            np.divide(momentum, update, out=update)
            update *= rate * 0.1 / math.sqrt(0.02)
            update[: self.sizes_[0]] *= _SCALE_SPEED
            weights -= update
            if step % 4 == 1:
                weights *= 1 - min(4 * rate * self.settings["weight_decay"], 0.5)
                average += min(1, 4 * progress / step * 30) * (weights - average)
            if progress * _CHECKS >= checks + 1:
                checks += 1
                yield average, step * size / len(y)
            if progress >= 1:
                return

    def _initial(self, random: np.random.Generator, y: np.ndarray) -> np.ndarray:
        total = self.sizes_[0] + sum((a + 1) * b for a, b in pairwise(self.sizes_))
        weights = random.standard_normal(total, np.float32)
        scales, *rest = self._layers(weights)
        scales[:] = 1
        for matrix, bias in zip(rest[::2], rest[1::2], strict=True):
            matrix /= math.sqrt(len(matrix))
            bias *= 0.3
        rest[-2] *= 0.1
        rest[-1][:] = np.log(np.bincount(y, minlength=self.classes) + 0.1) if self.classes else 0
        rest[-1] -= rest[-1].mean()
        return weights

    def _layers(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of the inputs' scales, then of each layer's matrix and bias."""
        shapes = [
            (self.sizes_[0], 1),
            *(s for a, b in pairwise(self.sizes_) for s in [(a, b), (b,)]),
        ]
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _forward(
        self, layers: list[np.ndarray], inputs: np.ndarray
    ) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        """The output, and each hidden layer's values with the activation's slopes."""
        hidden = []
        values = inputs @ (layers[0] * layers[1])
        values += layers[2]
        for matrix, bias in zip(layers[3::2], layers[4::2], strict=True):
            if self.settings["activation"] == "relu":
                slope = values > 0
                values *= slope
            else:
                gate = np.exp(np.negative(np.clip(values, -20, 20)))
                gate += 1
                np.reciprocal(gate, out=gate)
                values *= gate
                slope = 1 - gate
                slope *= values
                slope += gate
            hidden.append((values, slope))
            values = values @ matrix
            values += bias
        if self.classes:
            values -= values.max(1, keepdims=True)
            np.exp(np.maximum(values, -25, out=values), out=values)
            values /= values.sum(1, keepdims=True)
        return values, hidden

    def _backward(
        self,
        layers: list[np.ndarray],
        slopes: list[np.ndarray],
        inputs: np.ndarray,
        target: np.ndarray,
        row_weights: np.ndarray | None = None,
    ) -> None:
        """Write into `slopes` the gradient of the summed loss: the cross-entropy for classes, and
        for values the absolute or half the squared error.
        """
        error, hidden = self._forward(layers, inputs)
        error -= target
        if self.loss == "absolute":
            np.sign(error, out=error)
        if row_weights is not None:
            error *= row_weights[:, None]
        for index, (values, slope) in zip(count(len(layers) - 2, -2), reversed(hidden)):
            np.matmul(values.T, error, out=slopes[index])
            error.sum(0, out=slopes[index + 1])
            error = error @ layers[index].T
            error *= slope
        first = inputs.T @ error
        (first * layers[1]).sum(1, keepdims=True, out=slopes[0])
        np.multiply(first, layers[0], out=slopes[1])
        error.sum(0, out=slopes[2])

    def _loss(self, weights: np.ndarray, rows: EncodedRows, y: np.ndarray) -> float:
        output = self._forward(self._layers(weights), rows.matrix())[0]
        return self._mean_loss(output, y, rows.weights)


def _batches(random: np.random.Generator, rows: int, size: int) -> Iterator[np.ndarray]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)
