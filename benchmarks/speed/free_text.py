"""How the default preprocessing's time and memory grow on free text and many-levelled columns.

python benchmarks/speed/free_text.py [ROWS ...]
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hugiml import Dataset
from hugiml.nested_cv.preprocessing import default_preprocessing

WORDS_A_TEXT = 20


def make_dataset(rows: int) -> Dataset:
    """A text, an id, and a category whose number of levels grows with the rows."""
    random = np.random.default_rng(0)
    words = random.zipf(1.2, (rows, WORDS_A_TEXT))
    frame = pd.DataFrame(
        {
            "text": [" ".join(f"w{word}" for word in text) for text in words],
            "id": [f"id{row}" for row in range(rows)],
            "shop": [f"shop{shop}" for shop in random.integers(0, rows // 10, rows)],
            "label": (words % 50 == 7).any(axis=1),
        }
    )
    return Dataset.from_frame(frame, "label")


def measure(dataset: Dataset) -> tuple[int, float, int]:
    """Features, CPU seconds and peak bytes. Tracing memory is slow, so it gets a run of its own."""
    started = time.process_time()
    width = default_preprocessing().fit_transform(dataset.X, dataset.y).shape[1]
    seconds = time.process_time() - started
    tracemalloc.start()
    default_preprocessing().fit_transform(dataset.X, dataset.y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return width, seconds, peak


def main() -> None:
    print(f"{'rows':>10} {'features':>9} {'CPU s':>8} {'peak MB':>8}")
    for rows in map(int, sys.argv[1:] or (10_000, 100_000)):
        with threadpool_limits(1):
            width, seconds, peak = measure(make_dataset(rows))
        print(f"{rows:>10,} {width:>9} {seconds:>8.2f} {peak / 1e6:>8.0f}")


if __name__ == "__main__":
    main()
