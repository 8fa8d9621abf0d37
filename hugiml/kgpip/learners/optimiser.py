"""Adam for a network's weights, which lie in one flat array.

It can work in the eigenbases of each matrix's gradients, as in Vyas et al.'s SOAP. A step then
costs about half as much again, and far fewer are needed.
"""

import math
from collections.abc import Callable

import numpy as np

_MOMENTUM = 0.9
_MEMORY = 0.98  # of the squared gradients
_OBSERVED_EVERY = 4  # steps
_LONGEST_PAUSE = 100  # steps between changes of basis
_WIDEST_TURNED = 400


class _Eigenbases:
    """The directions in which one matrix's gradients vary, for its rows and for its columns."""

    def __init__(
        self, gradient: np.ndarray, momentum: np.ndarray, variance: np.ndarray, update: np.ndarray
    ) -> None:
        self.gradient, self.momentum, self.variance = gradient, momentum, variance
        self.update = update
        self.left, self.right = (np.eye(size, dtype=np.float32) for size in gradient.shape)
        self.row_products, self.column_products = 1e-9 * self.left, 1e-9 * self.right

    def observe(self) -> None:
        self.row_products += 0.05 * (self.gradient @ self.gradient.T - self.row_products)
        self.column_products += 0.05 * (self.gradient.T @ self.gradient - self.column_products)

    def renew(self) -> None:
        """Move to the latest bases. A variance left behind would let a step grow without bound."""
        left, right = map(_eigenvectors, (self.row_products, self.column_products))
        rows, columns = left.T @ self.left, self.right.T @ right
        self.momentum[:] = rows @ self.momentum @ columns
        self.variance[:] = (rows**2 + 1e-12) @ self.variance @ (columns**2 + 1e-12)
        self.left, self.right = left, right

    def turn_gradient(self) -> None:
        np.matmul(self.left.T @ self.gradient, self.right, out=self.gradient)

    def turn_update_back(self) -> None:
        np.matmul(self.left @ self.update, self.right.T, out=self.update)


class Adam:
    """Write the gradient into `gradient`, and subtract a multiple of `direction()`."""

    def __init__(self, size: int, turned: Callable[[np.ndarray], list[np.ndarray]]) -> None:
        """`turned` gives the views of a flat array that are to be moved in their eigenbases."""
        state = np.zeros((4, size), np.float32)
        self.gradient, self._momentum, self._variance, self._update = state
        views = zip(*map(turned, state), strict=True)
        self._bases = [_Eigenbases(*v) for v in views if max(v[0].shape) <= _WIDEST_TURNED]
        self._steps, self._next_renewal = 0, 1

    def direction(self) -> np.ndarray:
        """Each entry is about 1 in size where successive gradients agree."""
        self._steps += 1
        is_renewed = self._steps == self._next_renewal
        if is_renewed:
            self._next_renewal += min(2 * self._steps + 2, _LONGEST_PAUSE)
        for bases in self._bases:
            if is_renewed or self._steps % _OBSERVED_EVERY == 0:
                bases.observe()
            if is_renewed:
                bases.renew()
            bases.turn_gradient()
        gradient, update = self.gradient, self._update
        gradient += 1e-9  # a dead unit would otherwise decay into slow subnormal numbers
        self._momentum *= _MOMENTUM
        self._momentum += gradient
        self._variance *= _MEMORY
        self._variance += np.square(gradient, out=update)
        np.sqrt(self._variance, out=update)
        update += 1e-6
        np.divide(self._momentum, update, out=update)
        update *= (1 - _MOMENTUM) / math.sqrt(1 - _MEMORY)
        for bases in self._bases:
            bases.turn_update_back()
        return update


def _eigenvectors(products: np.ndarray) -> np.ndarray:
    vectors = np.linalg.eigh(products / (np.abs(products).max() + 1e-30))[1]
    return np.where(np.abs(vectors) < 1e-8, 0, vectors)  # subnormal products are very slow
