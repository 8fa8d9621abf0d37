"""Time and peak memory of one outer fold on a large table, beside the learner's own.

    python benchmarks/speed/large_table.py [--model lightgbm-budgeted] [--rows 100000 1000000]

Each measurement has a fresh process, which holds a table of 20 float64 columns as a worker
would. "protocol" searches the model's grid and refits. "learner" is one plain fit of the grid's
first candidate on the finished matrix. Memory is the resident peak above that after the imports.
With a LightGBM model, the time is also split into its binning, its boosting and all the rest.
"""

import argparse
import cProfile
import multiprocessing
import pickle
import pstats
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
# The functions of LightGBM that call its compiled code.
PHASES = {
    "binning": ("__init_from_np2d",),
    "boosting": ("__init__", "update"),
    "predicting": ("__inner_predict_np2d",),
}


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


def measure(path: Path, model: str) -> dict[str, float]:
    recipe = recipe_for(model)
    steps.warm_up(make_plan(100), recipe)
    idle = psutil.Process().memory_info().rss
    with path.open("rb") as file:
        given = pickle.load(file)
    with cProfile.Profile(time.process_time) as profile:
        if isinstance(given, steps.FoldPlan):
            steps.run_fold(given, recipe, 0)
        else:
            recipe.estimator().set_params(**recipe.candidates()[0]).fit(*given)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = peak * (1 if sys.platform == "darwin" else 1024) - idle
    calls = pstats.Stats(profile)
    own_times = [(key[2], row[2]) for key, row in calls.stats.items() if "lightgbm" in key[0]]
    phases = {
        phase: sum(seconds for name, seconds in own_times if name in names)
        for phase, names in PHASES.items()
    }
    rest = calls.total_tt - sum(phases.values())
    return {"CPU s": calls.total_tt, **phases, "the rest": rest, "peak MB": peak / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", choices=MODEL_IDS, default="lightgbm-budgeted")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    figures = {}
    with (
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        for rows in arguments.rows:
            pool.submit(write_inputs, Path(folder), arguments.model, rows).result()
            for name in ("protocol", "learner"):
                figures[name, rows] = pool.submit(
                    measure, Path(folder, name), arguments.model
                ).result()
    table = pd.DataFrame(figures).T.sort_index()
    print(table.round(2).to_string(), "\n\nGrowth from the fewest rows to the most:")
    print((table.groupby(level=0).last() / table.groupby(level=0).first()).round(1).to_string())


if __name__ == "__main__":
    main()
