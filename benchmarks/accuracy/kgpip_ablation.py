"""What each kind of pipeline adds to KGpip's ensemble.

    python benchmarks/accuracy/kgpip_ablation.py TABLES [--only NAME ...]

The staples and the advised skeletons are fitted once, untuned, on as many folds as hold 800 rows.
An ensemble is then selected with each kind left out. The table gives the rise in its error on new
rows, in %. Tables, metrics and the clock are those of kgpip_budgets.py.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from kgpip_budgets import METRICS, HeldOutTable, tables

from hugiml.columns import read_target
from hugiml.kgpip import ensemble, spaces
from hugiml.kgpip.advice import advise
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.folds import SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.objective import HeldOutRows, Objective, metric_for
from hugiml.kgpip.pipelines import FitContext, PipelineSpec, steps_for
from hugiml.kgpip.staples import STAPLES
from hugiml.kgpip.steps import LEARNERS
from hugiml.kgpip.table import ReadingBounds, TableEncoder
from hugiml.kgpip.target import encoded
from hugiml.kgpip.workers import lean
from hugiml.metrics import Classes

FIT_SECONDS, HELD_ROWS = 2, 800
KINDS: dict[str, Callable[[PipelineSpec], bool]] = {
    "gaussian-process": lambda spec: spec.learner == "gaussian-process",
    "soap networks": lambda spec: spec.settings.get("optimiser") == "soap",
    "arithmetic": lambda spec: "arithmetic" in spec.steps,
    "cross-encode": lambda spec: "cross-encode" in spec.steps,
}


def rises(table: HeldOutTable) -> dict[str, float]:
    train = np.random.default_rng(0).permutation(np.flatnonzero(~table.is_held))
    X, truth = table.X.iloc[train], table.y[table.is_held]
    coding, y = encoded(read_target(table.y[train], table.task))
    encoder = TableEncoder(ReadingBounds()).fit(X)
    rows, new = encoder.transform(X), encoder.transform(table.X[table.is_held])
    classes = Classes(coding.labels) if coding.classes else None
    objective = Objective(metric_for(METRICS[table.task], table.task), coding, y, classes)
    folds = SearchFolds(rows, y, FitContext(coding.classes, objective.loss), objective, 0)
    depth = min(folds.count, -(-HELD_ROWS // len(folds.held[0])))
    advised = advise(X, table.y[train], table.task, seed=0).suggestions[: len(LEARNERS)]
    outputs = {}
    for suggestion in [*advised, *STAPLES]:
        learner, start = suggestion.skeleton.learner, [*suggestion.starts, {}][0]
        settings = spaces.scaled(learner, start, len(y), coding.classes, 60)
        trial = Trial(PipelineSpec(steps_for(suggestion.skeleton, rows), learner, settings))
        for _ in range(depth):
            folds.extend(trial, TimeLimits(now() + FIT_SECONDS))
        outputs[trial] = np.mean([coding.bounded(f.pipeline.predict(new)) for f in trial.fits], 0)
    coded = coding.labels.searchsorted(truth) if classes else (truth - coding.centre) / coding.scale
    test = HeldOutRows(objective, coded, None)

    def error(trials: list[Trial]) -> float:
        weights = ensemble.select(trials, folds, depth, np.inf)
        score = test.score(np.sum([w * outputs[t] for t, w in weights.items()], 0), Calibration())
        return 1 - score if table.task == "binary" else score

    trials = list(outputs)
    kept = {name: [t for t in trials if not is_kind(t.spec)] for name, is_kind in KINDS.items()}
    kept |= {"all staples": trials[: len(advised)], "all advice": trials[len(advised) :]}
    return {name: 100 * (error(rest) / error(trials) - 1) for name, rest in kept.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", help="the tables' names")
    arguments = parser.parse_args()
    time.perf_counter = time.process_time
    with lean():
        found = pd.DataFrame({t.name: rises(t) for t in tables(arguments.tables, arguments.only)}).T
    print(pd.concat([found, found.agg(["mean", "median"])]).round(1).to_string())


if __name__ == "__main__":
    main()
