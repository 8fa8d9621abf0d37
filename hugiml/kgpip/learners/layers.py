"""A small neural network's layers: its output, and the gradient of its loss.

As in Holzmüller et al.'s RealMLP, each input has a learned scale, which mutes useless columns, and
a number can be embedded by waves of learned frequencies, which lets the network follow its steps
and bends (Gorishniy et al., 2022).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_WAVES = 12  # of each embedded column
_EMBEDDING = 4  # the values that are mixed from those waves


class LayerArrays(NamedTuple):
    """Views of one flat array, which holds a network's weights or their gradient."""

    scales: np.ndarray  # (inputs, 1); the inputs are the columns and then the embeddings
    frequencies: np.ndarray  # (embedded, waves, 2): each wave's frequency and phase
    mixes: np.ndarray  # (embedded, embedding, waves)
    matrices: list[np.ndarray]
    biases: list[np.ndarray]


class _Pass(NamedTuple):
    """What the gradient needs of a forward pass."""

    outputs: np.ndarray
    inputs: np.ndarray  # (rows, inputs)
    numbers: np.ndarray  # (embedded, 2, rows): each number, and 1
    angles: np.ndarray  # (embedded, waves, rows)
    waves: np.ndarray
    hidden: list[tuple[np.ndarray, np.ndarray]]  # each layer's values and the activation's slopes


@dataclass(frozen=True, eq=False)
class Architecture:
    columns: int
    embedded: np.ndarray  # the places of some columns
    hidden: list[int]
    classes: int  # 0 for regression
    activation: str

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        count = len(self.embedded)
        sizes = [self.columns + _EMBEDDING * count, *self.hidden, max(self.classes, 1)]
        dense = (shape for a, b in pairwise(sizes) for shape in [(a, b), (b,)])
        return [(sizes[0], 1), (count, _WAVES, 2), (count, _EMBEDDING, _WAVES), *dense]

    def views(self, flat: np.ndarray) -> LayerArrays:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]]))
        scales, frequencies, mixes, *dense = map(np.reshape, parts, self._shapes)
        return LayerArrays(scales, frequencies, mixes, dense[::2], dense[1::2])

    def initial(self, random: np.random.Generator, y: np.ndarray, frequency: float) -> np.ndarray:
        """Weights that predict about the target's mean."""
        flat = random.standard_normal(sum(map(math.prod, self._shapes)), np.float32)
        layers = self.views(flat)
        layers.scales[:] = 1
        layers.frequencies[:] *= [frequency, math.pi]
        layers.mixes[:] *= 0.5 / math.sqrt(_WAVES)
        for matrix, bias in zip(layers.matrices, layers.biases, strict=True):
            matrix /= math.sqrt(len(matrix))
            bias *= 0.3
        layers.matrices[-1] *= 0.1
        odds = np.log(np.bincount(y, minlength=self.classes) + 0.1) if self.classes else np.zeros(1)
        layers.biases[-1][:] = odds - odds.mean()
        return flat

    def outputs(self, layers: LayerArrays, rows: np.ndarray) -> np.ndarray:
        parts = (rows[start : start + 512] for start in range(0, len(rows), 512))
        return np.vstack([self.forward(layers, part).outputs for part in parts])

    def forward(
        self, layers: LayerArrays, rows: np.ndarray, masks: np.ndarray | None = None
    ) -> _Pass:
        """`masks` (layers, rows, units) multiply the hidden values, for dropout."""
        numbers = np.ones((len(self.embedded), 2, len(rows)), rows.dtype)
        numbers[:, 0] = rows.T[self.embedded]
        angles = layers.frequencies @ numbers
        waves = np.sin(angles)
        inputs = np.vstack([rows.T, (layers.mixes @ waves).reshape(-1, len(rows))]).T
        values = inputs @ (layers.scales * layers.matrices[0])
        values += layers.biases[0]
        hidden = []
        for index in range(len(self.hidden)):
            slopes = self._activate(values)
            if masks is not None:
                values *= masks[index]
                slopes = slopes * masks[index]
            hidden.append((values, slopes))
            values = values @ layers.matrices[index + 1]
            values += layers.biases[index + 1]
        if self.classes:
            values -= values.max(1, keepdims=True)
            np.exp(np.maximum(values, -25, out=values), out=values)
            values /= values.sum(1, keepdims=True)
        return _Pass(values, inputs, numbers, angles, waves, hidden)

    def backward(
        self, layers: LayerArrays, done: _Pass, errors: np.ndarray, gradient: LayerArrays
    ) -> None:
        """Fill `gradient`, given the loss's gradient by the last layer's values, before softmax."""
        ones = np.ones(len(errors), errors.dtype)  # a product sums faster than `sum` does
        for index, (values, slopes) in reversed(list(enumerate(done.hidden, 1))):
            np.matmul(values.T, errors, out=gradient.matrices[index])
            np.matmul(ones, errors, out=gradient.biases[index])
            errors = np.dot(errors, layers.matrices[index].T)
            errors *= slopes
        first = done.inputs.T @ errors
        (first * layers.matrices[0]).sum(1, keepdims=True, out=gradient.scales)
        np.multiply(first, layers.scales, out=gradient.matrices[0])
        np.matmul(ones, errors, out=gradient.biases[0])
        if len(self.embedded):
            fed = layers.scales[self.columns :] * layers.matrices[0][self.columns :]
            errors = (fed @ errors.T).reshape(len(self.embedded), _EMBEDDING, -1)
            np.matmul(errors, done.waves.mT, out=gradient.mixes)
            errors = layers.mixes.mT @ errors
            errors *= np.cos(done.angles)
            np.matmul(errors, done.numbers.mT, out=gradient.frequencies)

    def _activate(self, values: np.ndarray) -> np.ndarray:
        """In place. Returns the slopes."""
        if self.activation == "relu":
            slopes = values > 0
            values *= slopes
            return slopes
        gates = np.tanh(0.5 * values)
        gates *= 0.5
        gates += 0.5
        values *= gates
        slopes = 1 - gates
        slopes *= values
        slopes += gates
        return slopes
