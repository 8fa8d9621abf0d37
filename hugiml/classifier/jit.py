"""How kernels are compiled, and the bitsets that they share."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def kernel(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    jit = partial(njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # numba found no writable cache folder
        return jit()(function)


@intrinsic
def _popcount(_context: object, _word: object) -> tuple[object, Callable[..., object]]:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda _c, builder, _s, words: builder.ctpop(words[0])


popcount = cast(Callable[[np.uint64], int], _popcount)  # kernels call it without the context


def bitsets(flags: np.ndarray) -> np.ndarray:
    """Each row of a Boolean matrix as 64-bit words, padded with zeros."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)
