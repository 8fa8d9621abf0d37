"""The 25 Boolean concepts: 2,000 rows of 32 bits, with 5% of the labels flipped.

A concept takes `x`, where `x[j]` is column j, so that `x[2:6]` is columns 2 to 5.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

Concept = Callable[[np.ndarray], np.ndarray]


def ones(x: np.ndarray) -> np.ndarray:
    return x.sum(axis=0)


def reads(x: np.ndarray, bits: str) -> np.ndarray:
    return np.equal(x.T, [bit == "1" for bit in bits]).all(axis=1)


def _parity(x: np.ndarray) -> np.ndarray:
    return ones(x) % 2 == 1


def _any_block(x: np.ndarray, clauses: list[str]) -> np.ndarray:
    """Whether, for some i, the i-th block of columns reads the i-th clause."""
    width = len(clauses[0])
    return np.any([reads(x[width * i :][:width], bits) for i, bits in enumerate(clauses)], axis=0)


def _majorities(x: np.ndarray, width: int) -> np.ndarray:
    """The majority vote of each block of columns."""
    return x.reshape(-1, width, x.shape[1]).mean(axis=1) > 0.5


def _multiplexer(x: np.ndarray, width: int) -> np.ndarray:
    address = 2 ** np.arange(width)[::-1] @ x[:width]
    return x[width + address, np.arange(x.shape[1])]


def _cyclic(x: np.ndarray) -> np.ndarray:
    offsets = np.array([0, 1, 4, 7])
    return np.any([reads(x[(i + offsets) % 12], "1011") for i in range(12)], axis=0)


# A concept's position is its seed, so the order is fixed.
_CONCEPTS: dict[str, Concept] = {
    "xor3_redundant": lambda x: _parity(x[:3]),
    "xor4_redundant": lambda x: _parity(x[:4]),
    "xor5_redundant": lambda x: _parity(x[:5]),
    "xor6_redundant": lambda x: _parity(x[:6]),
    "xor8_redundant": lambda x: _parity(x[:8]),
    "exactly2_of_5": lambda x: ones(x[:5]) == 2,
    "exactly3_of_7": lambda x: ones(x[:7]) == 3,
    "exactly4_of_9": lambda x: ones(x[:9]) == 4,
    "atleast5_of_9": lambda x: ones(x[:9]) >= 5,
    "window_3_of_6_or_4_of_8": lambda x: (ones(x[:6]) == 3) | (ones(x[6:14]) == 4),
    "dnf_6clauses_3way": lambda x: _any_block(x, ["101", "110"] * 3),
    "dnf_4clauses_4way": lambda x: _any_block(x, ["1001", "1011"] * 2),
    "cnf_5clauses_3way": lambda x: ~_any_block(x, ["001"] * 5),
    "hierarchical_xor": lambda x: (x[0] & x[1]) ^ (x[2] & ~x[3]) ^ (x[4] & x[5] & x[6]),
    "gated_parity_2of4": lambda x: np.where(x[0] & ~x[1], _parity(x[2:6]), x[6] & x[7]),
    "mux_2addr_4data": lambda x: _multiplexer(x, 2),
    "mux_3addr_8data": lambda x: _multiplexer(x, 3),
    "mux_4addr_16data": lambda x: _multiplexer(x, 4),
    "two_block_xor_threshold": lambda x: _parity(_majorities(x[:10], 5)) ^ (ones(x[10:14]) == 2),
    "three_block_majority": lambda x: ones(_majorities(x[:15], 5)) >= 2,
    "nested_exact_threshold": lambda x: (
        ((ones(x[:6]) == 3) & (ones(x[6:12]) >= 4))
        | ((ones(x[12:18]) == 2) & (ones(x[18:24]) >= 3))
    ),
    "cyclic_4way_dnf": _cyclic,
    "sparse_5way_conjunctions": lambda x: _any_block(x, ["01010", "10101"] * 2 + ["01010"]),
    "parity_of_majorities": lambda x: _parity(_majorities(x[:21], 7)),
    "mixed_order_logic": lambda x: (
        (reads(x[:3], "101") | (ones(x[3:9]) == 3)) ^ (_parity(x[9:14]) & (ones(x[14:22]) >= 5))
    ),
}


def noisy_concept(
    concept: Concept, seed: int | list[int], shape: tuple[int, int], flipped: float
) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(seed)
    bits = rng.integers(0, 2, shape, dtype=np.int8)
    label = concept(bits.T == 1) ^ (rng.random(len(bits)) < flipped)
    return pd.DataFrame(bits).add_prefix("x"), label


TASKS: dict[str, Callable[[], tuple[pd.DataFrame, np.ndarray]]] = {
    name: partial(noisy_concept, concept, [2026, number], (2000, 32), 0.05)
    for number, (name, concept) in enumerate(_CONCEPTS.items())
}
