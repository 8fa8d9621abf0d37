"""Keep the information of timestamps, long serial numbers and extreme values in float32."""

import numpy as np

_SAMPLED_ROWS = 256
_FAR = 100  # interquartile ranges from zero; nearer than that, a shift saves few digits
_EXTREME = 1e15  # its square, and its inverse's, still fit a float32


def sampled(rows: int) -> slice:
    """The rows that `at_risk` needs to see."""
    return slice(None, None, rows // _SAMPLED_ROWS + 1)


def at_risk(sample: np.ndarray) -> np.ndarray:
    """Which columns of a (rows, columns) sample deserve a call of `origin_and_unit`."""
    sizes = np.abs(sample)
    sizes[(sizes == 0) | np.isinf(sizes)] = np.nan
    sizes.sort(axis=0)  # NaN goes last
    last, columns = np.count_nonzero(~np.isnan(sizes), axis=0) - 1, np.arange(sample.shape[1])
    low, middle, high = (sizes[last * quarter // 4, columns] for quarter in (1, 2, 3))
    with np.errstate(over="ignore"):
        rounded = (np.abs(sizes.astype(np.float32) - sizes) > 0).any(axis=0) | (high > 2**24)
    far = middle / _FAR > (high - low) / 2  # with a margin, since this is only a sample
    return (rounded & far) | (middle > _EXTREME) | (middle < 1 / _EXTREME)


def origin_and_unit(values: np.ndarray) -> tuple[float, float]:
    """What to subtract and then to divide by; 0 and 1 for a column that float32 holds well.

    A column is counted from its median if it lies far from zero for its spread, and float32 would
    merge some of its values. The unit is a power of two, so dividing by it rounds nothing.
    """
    values = np.sort(values[np.isfinite(values) & (values != 0)])
    if not len(values):
        return 0, 1.0
    low, middle, high = (values[(len(values) - 1) * quarter // 4].item() for quarter in (1, 2, 3))
    far = abs(middle) > _FAR * (high - low)
    origin = middle if far and _merges(values, _unit(values)) else 0
    return origin, _unit(shifted(values, origin))


def shifted(values: np.ndarray, origin: float) -> np.ndarray:
    """`values - origin` as float64. Integers are subtracted first, so that no digit is lost."""
    if values.dtype.kind in "iu" and isinstance(origin, int) and abs(origin) > 2**52:
        return (values.astype(object) - origin).astype(np.float64)
    return values.astype(np.float64) - float(origin)


def _unit(values: np.ndarray) -> float:
    sizes = np.abs(values[values != 0].astype(np.float64))
    typical = np.quantile(sizes, 0.5, method="lower") if len(sizes) else 1.0
    return 1.0 if 1 / _EXTREME <= typical <= _EXTREME else float(2 ** np.floor(np.log2(typical)))


def _merges(ascending: np.ndarray, unit: float) -> bool:
    with np.errstate(over="ignore"):
        rounded = (ascending / unit).astype(np.float32)
    return bool(((ascending[1:] != ascending[:-1]) & (rounded[1:] == rounded[:-1])).any())
