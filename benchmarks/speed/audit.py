"""Time the search for copies, the audit and the search for twins, in CPU seconds.

python benchmarks/speed/audit.py [ROWS COLUMNS]
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from hugiml import Dataset
from hugiml.data.audit import audit, twins

SHAPES = [(10_000, 20), (100_000, 20), (1_000_000, 20), (2_000, 1_000)]


def make_dataset(rows: int, columns: int) -> Dataset:
    """Of ten columns, eight are measurements, one is whole numbers and one is a category."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)))
    for column in range(0, columns - 1, 10):
        frame[column] = rng.integers(0, 10**8, rows)
        frame[column + 1] = pd.Categorical.from_codes(rng.integers(0, 9, rows), list("abcdefghi"))
    return Dataset.from_frame(frame.copy().assign(y=rng.integers(0, 2, rows)), "y")


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(rows: int, columns: int) -> dict[str, float]:
    dataset = make_dataset(rows, columns)
    resampled = dataset.take(np.random.default_rng(1).integers(0, rows, rows))
    return {
        "copies, none there": seconds(lambda: dataset.copies),
        "copies, a third of the rows": seconds(lambda: resampled.copies),
        "audit": seconds(lambda: audit(dataset)),
        "twins": seconds(lambda: twins([dataset])),
    }


if __name__ == "__main__":
    shapes = [(int(sys.argv[1]), int(sys.argv[2]))] if len(sys.argv) > 2 else SHAPES
    times = {f"{rows:,} × {columns:,}": measure(rows, columns) for rows, columns in shapes}
    print(pd.DataFrame(times).round(2).to_string())
