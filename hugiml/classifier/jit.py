"""How kernels are compiled, and the bitsets that they share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"},
    }
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        return njit(**options)(function)


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda _c, builder, _s, words: builder.ctpop(words[0])


popcount: Any = _popcount  # kernels call it without the context


def bitsets(flags: np.ndarray) -> np.ndarray:
    """Each row of a Boolean matrix as 64-bit words, padded with zeros."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)
