"""Score HUGIMLClassifier under nested cross-validation, whole or with one part taken out.

    python benchmarks/accuracy/classifier.py full hugiml untuned no-counts
    python benchmarks/accuracy/classifier.py FOLDER hugiml lightgbm
    python benchmarks/accuracy/classifier.py concepts hugiml no-counts

The tables are a panel, the two-class tables of a folder with a manifest.csv, or `concepts`:
Boolean concepts drawn afresh. A model is a variant below or a built-in model's id.
"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from hugiml import Dataset, HUGIMLClassifier, Model, load_dataset
from hugiml.classifier import grids
from hugiml.data.manifest import file_sources
from hugiml.data.panel import PANELS
from hugiml.data.roles import Roles
from hugiml.data.splits import FoldSettings
from hugiml.nested_cv import steps
from hugiml.nested_cv.catalogue import catalogue_model
from hugiml.nested_cv.preprocessing import default_preprocessing

PENALTIES = grids.FULL[1]
# Constructor arguments, a grid, and constants of hugiml.classifier to override.
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, list], dict[str, Any]]] = {
    "untuned": ({}, {}, {}),
    "published": (*grids.PUBLISHED, {}),
    "no-teacher": ({}, PENALTIES, {"stepwise.MIN_TAUGHT_ROWS": np.inf}),
    "no-counts": ({"counting": False}, PENALTIES, {}),
    "no-interactions": ({"max_length": 1}, PENALTIES, {}),
    "no-ramps": ({}, PENALTIES, {"scan._best_ramp": lambda *_: (0, 0, 0, 0)}),
    "no-products": ({}, PENALTIES, {"proposals.PRODUCTS": 0}),
    "no-refinement": ({}, PENALTIES, {"proposals.REFINEMENTS": 0}),
    "no-background": ({}, PENALTIES, {"vocabulary.MAX_BACKGROUND": 0}),
    "no-shrinkage": ({}, PENALTIES, {"path.SHRINKAGE": 0}),
}
CONCEPTS = {
    "parity": lambda bits: bits.sum(axis=1) % 2 == 1,
    "exactly": lambda bits: bits.sum(axis=1) == bits.shape[1] // 2,
    "at-least": lambda bits: bits.sum(axis=1) > bits.shape[1] // 2,
    "or-of-ands": lambda bits: bits[:, :3].all(axis=1) | bits[:, 3:7].all(axis=1),
}


def concepts(seed: int) -> Iterator[Dataset]:
    """Five of each kind, with random columns, signs, sizes and label noise."""
    rng = np.random.default_rng(seed)
    for kind, concept in CONCEPTS.items():
        for _ in range(5):
            rows, width, size = rng.integers([1200, 16, 4], [3001, 61, 10])
            noise = rng.uniform(0.02, 0.1)
            frame = pd.DataFrame(rng.integers(0, 2, (rows, width))).add_prefix("x")
            bits = frame.to_numpy()[:, rng.permutation(width)[:size]] ^ rng.integers(0, 2, size)
            y = pd.Series(concept(bits) ^ (rng.random(rows) < noise)).astype(int)
            name = f"{kind} of {size}, {rows}×{width}, noise {noise:.2f}"
            yield Dataset(name, frame, y, "binary", kind)


def tables(source: str, seed: int) -> list[Dataset]:
    if source == "concepts":
        return list(concepts(seed))
    if source in PANELS:
        return [load_dataset(name) for name in PANELS[source]]
    listed = pd.read_csv(f"{source}/manifest.csv")
    loaders = zip(file_sources(source, Roles(drop=("ID",))).values(), listed.task, strict=True)
    return [load() for load, task in loaders if task == "binary"]


def score(name: str, datasets: list[Dataset], folds: FoldSettings) -> Iterator[dict[str, Any]]:
    settings, grid, constants = VARIANTS.get(name, ({}, {}, {}))
    if name in VARIANTS:
        model = Model(name, HUGIMLClassifier(**settings), grid, native=True)
    else:
        model = catalogue_model(name, "binary")
    recipe = steps.ModelRecipe(model, default_preprocessing(), folds.seed)
    with ExitStack() as stack:
        for constant, value in constants.items():
            stack.enter_context(patch(f"hugiml.classifier.{constant}", value))
        for dataset in datasets:
            plan = steps.plan(dataset, folds)
            steps.warm_up(plan, recipe)
            started = process_time()
            records = [steps.run_fold(plan, recipe, fold).record for fold in range(len(plan.folds))]
            yield {
                "model": name,
                "dataset": dataset.name,
                "scope": dataset.scope or "all",
                "auc": np.mean([record.score for record in records]),
                "units": np.mean([record.inspection_units for record in records]),
                "cpu_seconds": process_time() - started,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", help=f"{', '.join(PANELS)}, concepts, or a folder")
    parser.add_argument("models", nargs="+", help=f"hugiml, {', '.join(VARIANTS)}, ...")
    parser.add_argument("--seed", type=int, default=42, help="of the folds and the concepts")
    parser.add_argument("--max-rows", type=int, default=10**9, help="leave out larger tables")
    parser.add_argument("--csv", help="write each table's figures here")
    arguments = parser.parse_args()
    datasets = [
        d for d in tables(arguments.tables, arguments.seed) if len(d.y) <= arguments.max_rows
    ]
    folds = FoldSettings(seed=arguments.seed)
    rows = pd.DataFrame([row for name in arguments.models for row in score(name, datasets, folds)])
    if arguments.csv:
        rows.to_csv(arguments.csv, index=False)
    summary = rows.groupby("model", sort=False).agg(
        {"auc": "mean", "units": "mean", "cpu_seconds": "sum"}
    )
    by_scope = rows.pivot_table("auc", "model", "scope")
    print(f"{len(datasets)} tables\n{summary.join(by_scope).round(4).to_string()}")


if __name__ == "__main__":
    main()
