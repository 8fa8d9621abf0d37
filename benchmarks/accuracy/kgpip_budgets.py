"""KGpip's error at some budgets, by TabArena's metrics, and its Elo among the published entries.

    python benchmarks/accuracy/kgpip_budgets.py TABLES --seconds 60 --published RESULTS.csv
    python benchmarks/accuracy/kgpip_budgets.py TABLES --only adult kropt --seconds 60 300
    python benchmarks/accuracy/kgpip_budgets.py TABLES --seconds 30 --cores 2

TABLES is a folder with a manifest. A table is split as its manifest says, and otherwise a random
third is held out. On one core KGpip's clock is the process's CPU time, so that other work on the
machine changes little. On more it is the wall clock, and the machine must be idle.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hugiml import KGpip
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles
from hugiml.stats.elo import rating_intervals, ratings

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
ANCHOR = "RF (default)"
SHOWN = ["TA-TABPFN-3 (default)", "AutoGluon 1.4 (best, 4h)", "CAT (tuned + ensemble)", ANCHOR]
FEWEST_CLASS_ROWS = 10


class HeldOutTable(NamedTuple):
    name: str
    task: str
    X: pd.DataFrame
    y: np.ndarray
    is_held: np.ndarray


def tables(folder: Path, names: list[str] | None) -> Iterator[HeldOutTable]:
    manifest = pd.read_csv(folder / "manifest.csv")
    if "split" in manifest:
        for entry in manifest.itertuples():
            X, name = pd.read_csv(folder / entry.file), entry.file.partition(".")[0]
            y, is_held = X.pop(entry.target).to_numpy(), X.pop(entry.split).to_numpy() == "test"
            if not names or name in names:
                yield HeldOutTable(name, entry.task, X, y, is_held)
        return
    loaders = file_sources(folder, Roles(drop=["ID", "Instance_name"]))
    for name in names or loaders:
        data = loaders[name]()
        X, y = data.X, pd.Series(np.asarray(data.y))
        if data.task != "regression":
            is_common = (y.map(y.value_counts()) >= FEWEST_CLASS_ROWS).to_numpy()
            X, y = X[is_common], y[is_common]
        is_held = np.random.default_rng(0).random(len(y)) < 1 / 3
        yield HeldOutTable(name, data.task, X, y.to_numpy(), is_held)


def error_of(model: KGpip, table: HeldOutTable) -> float:
    """1 − AUC, the log loss or the RMSE."""
    score = model.score(table.X[table.is_held], table.y[table.is_held])
    return 1 - score if table.task == "binary" else -score


def measured(table: HeldOutTable, seconds: float, cores: int, seed: int) -> dict[str, object]:
    model = KGpip(table.task, seconds, seed, metric=METRICS[table.task], n_jobs=cores)
    started, cpu_started = time.perf_counter(), time.process_time()
    model.fit(table.X[~table.is_held], table.y[~table.is_held])
    return {
        "method": f"KGpip, {seconds:g} s",
        "dataset": table.name,
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(time.process_time() - cpu_started, 1),
        "metric_error": error_of(model, table),
        "trials": len(model.trials_),
        "process_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "members": " ".join(f"{m.spec.learner}:{m.weight:.2f}" for m in model.members_),
    }


def placed(ours: pd.DataFrame, published: Path) -> pd.DataFrame:
    """One of our entries among theirs, on our tables."""
    theirs = pd.read_csv(published)
    theirs = theirs[theirs.dataset.isin(ours.dataset) & ~theirs.method.str.contains("Rerun")]
    both = pd.concat([ours, theirs])
    errors = both.pivot(index="method", columns="dataset", values="metric_error").dropna()
    wins, anchor = len(errors) - errors.rank().to_numpy(), errors.index.get_loc(ANCHOR)
    table = pd.DataFrame(rating_intervals(wins, anchor), errors.index, ["low", "high"])
    table.insert(0, "elo", ratings(wins, anchor))
    table = table.assign(place=table.elo.rank(ascending=False), of=len(table))
    return table.loc[[ours.method.iloc[0], *SHOWN]].round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", help="the tables' names")
    parser.add_argument("--seconds", type=float, nargs="+", default=[60])
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--published", type=Path, help="TabArena-Lite's errors, table by table")
    arguments = parser.parse_args()
    if arguments.cores == 1:
        time.perf_counter = time.process_time
    rows = []
    for table in tables(arguments.tables, arguments.only):
        for seconds in arguments.seconds:
            rows.append(measured(table, seconds, arguments.cores, arguments.seed))
            print(rows[-1], flush=True)
    results = pd.DataFrame(rows)
    print(results.pivot(index="dataset", columns="method", values="metric_error").to_string())
    for _, ours in results.groupby("method") if arguments.published else ():
        print(placed(ours, arguments.published).to_string())


if __name__ == "__main__":
    main()
