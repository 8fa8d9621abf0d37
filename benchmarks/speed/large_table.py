"""Time and peak memory of one outer fold on a large table, beside the learner's own.

    python benchmarks/speed/large_table.py [--model lightgbm-budgeted] [--rows 100000 1000000]

Each measurement has a fresh process, which holds a table of 20 float64 columns as a worker
would. "protocol" searches the model's grid and refits. "learner" is one plain fit of the grid's
first candidate on the finished matrix. Memory is the resident peak above that after the imports.
"""

import argparse
import multiprocessing
import pickle
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings
from hugiml.nested_cv import steps
from hugiml.nested_cv.catalogue import MODEL_IDS, catalogue_model
from hugiml.nested_cv.fold_data import prepared_split
from hugiml.nested_cv.preprocessing import default_preprocessing

COLUMNS = 20


def recipe_for(model: str) -> steps.ModelRecipe:
    return steps.ModelRecipe(catalogue_model(model, "binary"), default_preprocessing(), seed=42)


def make_plan(rows: int) -> steps.FoldPlan:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, COLUMNS))
    label = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=rows) > 0
    X[random.random(rows) < 0.05, 3] = np.nan
    frame = pd.DataFrame(X).add_prefix("x").assign(label=label.astype(int))
    return steps.plan(Dataset.from_frame(frame, "label", name="large"), FoldSettings())


def write_inputs(folder: Path, model: str, rows: int) -> None:
    plan = make_plan(rows)
    rows = prepared_split(plan, recipe_for(model), plan.folds[0].outer, False).training.rows
    for name, value in ("protocol", plan), ("learner", (rows.X, rows.y)):
        with (folder / name).open("wb") as file:
            pickle.dump(value, file, protocol=5)


def measure(path: Path, model: str) -> tuple[float, int]:
    """CPU seconds and peak bytes."""
    recipe = recipe_for(model)
    steps.warm_up(make_plan(100), recipe)
    idle = psutil.Process().memory_info().rss
    with path.open("rb") as file:
        given = pickle.load(file)
    started = time.process_time()
    if isinstance(given, steps.FoldPlan):
        steps.run_fold(given, recipe, 0)
    else:
        recipe.estimator().set_params(**recipe.candidates()[0]).fit(*given)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - started, peak * (1 if sys.platform == "darwin" else 1024) - idle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", choices=MODEL_IDS, default="lightgbm-budgeted")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    print(f"{'rows':>10} {'':8} {'CPU s':>8} {'peak MB':>8} {'× table':>8}")
    with (
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        for rows in arguments.rows:
            pool.submit(write_inputs, Path(folder), arguments.model, rows).result()
            for name in ("protocol", "learner"):
                seconds, peak = pool.submit(measure, Path(folder, name), arguments.model).result()
                tables = peak / (rows * COLUMNS * 8)
                print(f"{rows:>10,} {name:8} {seconds:8.2f} {peak / 1e6:8.0f} {tables:8.2f}")


if __name__ == "__main__":
    main()
