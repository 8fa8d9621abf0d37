"""What a fit may spend, and loops that stop before they overspend."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass


def now() -> float:
    return time.perf_counter()


@dataclass(frozen=True)
class TimeLimits:
    until: float = math.inf  # on the clock of `now`
    row_seconds: float = math.inf  # for predicting one row

    @property
    def left(self) -> float:
        return max(self.until - now(), 0.0)

    def batches(self, total: int, first: int = 1, growth: int = 4) -> Iterator[int]:
        """Split `total` equal steps into batches, while the measured pace lets them end in time."""
        done, size = 0, min(first, total)
        while size > 0:
            started = now()
            yield size
            done += size
            pace = 1.2 * (now() - started) / size + 1e-9
            size = int(min(total - done, growth * size, self.left / pace))


UNLIMITED = TimeLimits()
