"""Time KGpip's fit and prediction on made-up tables that are too large for its budget.

python benchmarks/speed/kgpip_budget.py --seconds 1 5 15
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from hugiml.kgpip import KGpip

Table = tuple[pd.DataFrame, np.ndarray, str]


def numbers(rows: int, columns: int, classes: int = 0) -> Table:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    signal = np.sin(2 * X[:, :8]) @ random.standard_normal((8, max(classes, 1)))
    y = signal.argmax(1) if classes else signal[:, 0] + X[:, 0] * X[:, 1]
    return (
        pd.DataFrame(dict(enumerate(X.T)), copy=False),
        y,
        "classification" if classes else "regression",
    )


def categories(rows: int, columns: int, levels: int) -> Table:
    random = np.random.default_rng(0)
    codes = random.zipf(1.3, (columns, rows)) % levels
    names = pd.CategoricalDtype([f"level{level}" for level in range(levels)])
    X = pd.DataFrame({i: pd.Categorical.from_codes(c, dtype=names) for i, c in enumerate(codes)})
    return X, random.standard_normal(levels)[codes[:3]].sum(0) > 0, "binary"


def texts(rows: int, words: int) -> Table:
    random = np.random.default_rng(0)
    terms = random.zipf(1.2, (rows, words)) % 30_000
    vocabulary = np.array([f"w{term}" for term in range(30_000)], object)
    X = pd.DataFrame({"text": pd.array([" ".join(vocabulary[row]) for row in terms], "string")})
    signal = random.standard_normal((30_000, 5), np.float32)[terms].sum(1)
    return X, (signal - signal.mean(0)).argmax(1), "multiclass"


TABLES: dict[str, Callable[[], Table]] = {
    "long": lambda: numbers(1_333_000, 18),
    "wide": lambda: numbers(10_000, 7200, 10),
    "long-and-wide": lambda: numbers(70_000, 784, 10),
    "many-classes": lambda: numbers(416_000, 60, 355),
    "many-levels": lambda: categories(425_000, 50, 50_000),
    "many-categories": lambda: categories(4000, 2000, 5),
    "many-texts": lambda: texts(200_000, 15),
    "long-texts": lambda: texts(10_000, 600),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time KGpip on tables too large for its budget.")
    parser.add_argument("--seconds", type=float, nargs="+", default=[1, 5])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    print(f"{'table':16} {'budget':>6} {'fit':>6} {'predict':>8} {'score':>6}  members")
    for name in arguments.tables:
        X, y, task = TABLES[name]()
        cut = 3 * len(X) // 4
        for seconds in arguments.seconds:
            started = time.perf_counter()
            model = KGpip(task, seconds).fit(X.iloc[:cut], y[:cut])
            fitted = time.perf_counter()
            score = model.score(X.iloc[cut:], y[cut:])
            times = f"{seconds:6g} {fitted - started:6.2f} {time.perf_counter() - fitted:8.2f}"
            members = " ".join(member["learner"] for member in model.pipeline_["members"])
            print(f"{name:16} {times} {score:6.3f}  {members}", flush=True)


if __name__ == "__main__":
    main()
