"""Time the suite beside plain nested GridSearchCV, and check that both give the same results.

    python benchmarks/speed/nested_cv.py [--datasets A,B] [--models A,B] [--workers 2 | --cpu]

The suite runs once for each model and once for all of them, each time with its own start-up.
The plain search runs in this process, so its imports are free. With --cpu, both run on one core
without Dask, and the times are CPU times, which other work on the machine disturbs less.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from hugiml.data import load_dataset
from hugiml.data.panel import PANELS
from hugiml.estimators import as_json
from hugiml.nested_cv.catalogue import catalogue_model
from hugiml.nested_cv.preprocessing import default_preprocessing
from hugiml.nested_cv.recipe import ModelRecipe

SEED = 42
Results = dict[tuple[str, str, int], tuple[float, dict]]  # (dataset, model, fold): score, winner


def clock(workers: int) -> float:
    """Wall seconds, or without workers the CPU seconds of this process and its children."""
    return perf_counter() if workers else sum(os.times()[:4])


def run_suite(datasets: list[str], models: list[str], workers: int) -> tuple[float, Results]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        command = [sys.executable, "-m", "pytest", "benchmarks/", f"--bench-dir={folder}"]
        if workers:
            command += ["-n", "dask", f"--bench-workers={workers}"]
        command += [f"--bench-datasets={','.join(datasets)}", f"--bench-models={','.join(models)}"]
        started = clock(workers)
        done = subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, text=True
        )
        seconds = clock(workers) - started
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        folds = pd.read_csv(folder / "folds.csv", converters={"score": float})
    return seconds, {
        (row.dataset, row.model, row.fold): (row.score, json.loads(row.parameters))
        for row in folds.itertuples()
    }


def run_as_json(datasets: list[str], model: str, workers: int) -> tuple[float, Results]:
    recipe = ModelRecipe(catalogue_model(model, "binary"), default_preprocessing(), SEED)
    started = clock(workers)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        results = {
            (dataset, model, fold): result
            for dataset in datasets
            for fold, result in enumerate(nested_grid_search(dataset, recipe, workers))
        }
    return clock(workers) - started, results


def nested_grid_search(
    name: str, recipe: ModelRecipe, workers: int
) -> Iterator[tuple[float, dict]]:
    dataset = load_dataset(name)
    X, y = dataset.X, dataset.y.to_numpy()
    grid = [{f"model__{key}": values for key, values in g.items()} for g in recipe.model.grids]
    outer, inner = (StratifiedKFold(n, shuffle=True, random_state=SEED) for n in (5, 3))
    for train, test in outer.split(X, y):
        pipeline = Pipeline([("prepare", recipe.transformer()), ("model", recipe.estimator())])
        parts = (pd.Series(y[train][rows]) for rows, _ in inner.split(train, y[train]))
        if recipe.model.name == "rulefit" and min(p.value_counts().min() for p in parts) < 5:
            pipeline.set_params(model__cv=False)  # the protocol's rule for tiny classes
        search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=inner, n_jobs=workers or None)
        search.fit(X.iloc[train], y[train])
        winner = {key.removeprefix("model__"): v for key, v in search.best_params_.items()}
        yield search.score(X.iloc[test], y[test]), as_json(winner)


def report(name: str, theirs: tuple[float, Results], ours: tuple[float, Results]) -> bool:
    """Print one row, and any fold that differs. True if none does."""
    (plain_seconds, expected), (suite_seconds, found) = theirs, ours
    differing = [key for key in expected | found if expected.get(key) != found.get(key)]
    print(
        f"{name:24}{plain_seconds:10.1f}{suite_seconds:10.1f}{plain_seconds / suite_seconds:7.1f}×"
        f"  {len(differing)} of {len(expected)}",
        flush=True,
    )
    for key in differing:
        print(f"  {key}: GridSearchCV {expected.get(key)}, suite {found.get(key)}")
    return not differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", default=",".join(PANELS["quick"]), help="panel tasks")
    parser.add_argument("--models", default="xgboost,lightgbm,random-forest")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cpu", dest="workers", action="store_const", const=0)
    options = parser.parse_args()
    datasets, models = options.datasets.split(","), options.models.split(",")

    print(f"{'model':24}{'plain, s':>10}{'suite, s':>10}{'ratio':>8}  folds that differ")
    equal, total_seconds, expected = [], 0.0, {}
    for model in models:
        ours = run_suite(datasets, [model], options.workers)
        seconds, results = run_as_json(datasets, model, options.workers)
        equal.append(report(model, (seconds, results), ours))
        total_seconds, expected = total_seconds + seconds, expected | results
    if len(models) > 1:
        ours = run_suite(datasets, models, options.workers)
        equal.append(report("overall", (total_seconds, expected), ours))
    return 0 if all(equal) else 1


if __name__ == "__main__":
    sys.exit(main())
