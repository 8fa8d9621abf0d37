"""The Elo of untuned HUGIML beside the default EBM and CatBoost, on TabArena's metrics.

    python benchmarks/accuracy/classifier_elo.py published TABARENA_FOLDER RESULTS.csv
    python benchmarks/accuracy/classifier_elo.py unseen CORPUS_FOLDER OTHER_FOLDER --cache peers.csv

`published` scores a folder of TabArena's tables on TabArena-Lite's split, among the entries of its
results file. `unseen` fits the peers too, on tables that played no part in HUGIML's design; the
corpus is what benchmarks/kgpip/tables.py writes. Every folder has a manifest.csv.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

from hugiml import HUGIMLClassifier, HUGIMLRegressor
from hugiml.classifier import warm_up
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles
from hugiml.stats.elo import rating_intervals, ratings

# Of each task's tables, in the order of their names, every third.
UNSEEN = """
AER-GSS7402 AER-HMDA DAAG-dengue Ecdat-BudgetFood Ecdat-Cracker Ecdat-HI Ecdat-Males Ecdat-VietNamH
ISLR-Default ISLR-Wage MagicTelescope Stat2Data-SuicideChina carData-BEPS casp
causaldata-black_politicians contraceptive cpu_act dermatology flare ggplot2-diamonds
ggplot2movies-movies glass kr-vs-kp modeldata-Chicago modeldata-ad_data modeldata-credit_data
modeldata-deliveries modeldata-hpc_data modeldata-parabolic modeldata-stackoverflow movement_libras
openintro-email openintro-mn_police_use_of_force openintro-nycflights psych-bfi
sampleSelection-nlswork satimage segment space_ga spambase stroke wooldridge-gpa2
wooldridge-happiness wooldridge-k401ksubs
"""
MOST_TRAIN_ROWS, MOST_TEST_ROWS = 5000, 10_000
MOST_LEVELS = 250
SHOWN = ["hugiml", "EBM (default)", "CAT (default)", "GBM (default)", "RF (default)"]


class SplitTable(NamedTuple):
    name: str
    task: str
    X: pd.DataFrame
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray


def estimator(model: str, table: SplitTable) -> BaseEstimator:
    """The model as it comes, on one thread."""
    regression = table.task == "regression"
    if model == "hugiml":
        return HUGIMLRegressor() if regression else HUGIMLClassifier()
    if model == "ebm":
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        return (ExplainableBoostingRegressor if regression else ExplainableBoostingClassifier)(
            n_jobs=1
        )
    if model == "catboost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        levelled = table.X.select_dtypes("category").columns.tolist()
        quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        return (CatBoostRegressor if regression else CatBoostClassifier)(
            cat_features=levelled, **quiet
        )
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if regression else LGBMClassifier)(n_jobs=1, verbose=-1)


def measure(model: str, table: SplitTable) -> dict[str, object]:
    """1 - AUC, the log loss or the RMSE, with the fit's CPU seconds."""
    X, y = table.X, table.y
    if model == "catboost":  # it refuses a missing level
        levelled = X.select_dtypes("category")
        X = X.assign(**{name: cells.cat.codes for name, cells in levelled.items()})
    fitted, started = estimator(model, table), process_time()
    fitted.fit(X.iloc[table.train], y[table.train])
    seconds, X, y = process_time() - started, X.iloc[table.test], y[table.test]
    if table.task == "regression":
        error = root_mean_squared_error(y, fitted.predict(X))
    elif table.task == "binary":
        error = 1 - roc_auc_score(y, fitted.predict_proba(X)[:, 1])
    else:
        error = log_loss(y, fitted.predict_proba(X), labels=fitted.classes_)
    units = getattr(fitted, "inspection_units_", np.nan)
    return {
        "dataset": table.name,
        "task": table.task,
        "method": model,
        "error": error,
        "seconds": seconds,
        "units": units,
    }


def elo_table(errors: pd.DataFrame, anchor: str) -> pd.DataFrame:
    """`errors` is methods × tables. The anchor has 1000."""
    errors = errors.dropna(axis=1)
    wins = len(errors) - errors.rank().to_numpy()
    at = errors.index.get_loc(anchor)
    table = pd.DataFrame(rating_intervals(wins, at), errors.index, ["low", "high"])
    table.insert(0, "elo", ratings(wins, at))
    table["hugiml wins"] = (errors.loc["hugiml"] < errors).sum(axis=1)
    return table.assign(of=errors.shape[1]).sort_values("elo", ascending=False).round()


def published(folder: Path, results: Path) -> None:
    rows = []
    for entry in pd.read_csv(folder / "manifest.csv").itertuples():
        X = pd.read_csv(folder / entry.file)
        y, held = X.pop(entry.target).to_numpy(), X.pop(entry.split) == "test"
        name = entry.file.partition(".")[0]
        table = SplitTable(name, entry.task, X, y, np.flatnonzero(~held), np.flatnonzero(held))
        rows.append(measure("hugiml", table))
    ours = pd.DataFrame(rows)
    theirs = pd.read_csv(results).rename(columns={"metric_error": "error"})
    theirs = theirs[theirs.dataset.isin(ours.dataset) & ~theirs.method.str.contains("Rerun")]
    errors = (
        pd.concat([ours, theirs]).pivot(index="method", columns="dataset", values="error").dropna()
    )
    print(
        errors.loc[SHOWN]
        .T.join(ours.set_index("dataset")[["units", "seconds"]])
        .round(4)
        .to_string()
    )
    print(f"\nAmong {len(errors)} entries:\n{elo_table(errors, 'RF (default)').loc[SHOWN]}")


def unseen_tables(folders: list[Path]) -> Iterator[SplitTable]:
    """Without text, ids and classes of under ten rows; two thirds of the rows are for training."""
    loaders = {
        name: load
        for folder in folders
        for name, load in file_sources(folder, Roles(drop=["ID"])).items()
    }
    for name in UNSEEN.split():
        data = loaders[name]()
        X, y = data.X, pd.Series(np.asarray(data.y))
        if data.task != "regression":
            common = (y.map(y.value_counts()) >= 10).to_numpy()
            X, y = X[common], y[common]
        levels = X.select_dtypes(exclude="number").nunique()
        many = levels > min(MOST_LEVELS, len(X) / 3)
        X = X.drop(columns=levels.index[many]).astype(
            dict.fromkeys(levels.index[~many], "category")
        )
        X = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)  # LightGBM refuses some names
        order, size = (
            np.random.default_rng(0).permutation(len(y)),
            min(len(y) * 2 // 3, MOST_TRAIN_ROWS),
        )
        yield SplitTable(
            name, data.task, X, y.to_numpy(), order[:size], order[size:][:MOST_TEST_ROWS]
        )


def unseen(folders: list[Path], cache: Path, models: list[str], most_seconds: float) -> None:
    """The peers' figures are kept in `cache`. Each starts with the tables that cost it least."""
    tables = sorted(
        unseen_tables(folders), key=lambda t: (t.task != "binary", len(t.train) * t.X.shape[1])
    )
    peers = pd.read_csv(cache).to_dict("records") if cache.exists() else []
    for model in [model for model in models if model != "hugiml"]:
        for table in tables:
            done = {row["dataset"]: row["seconds"] for row in peers if row["method"] == model}
            if table.name not in done and sum(done.values()) < most_seconds:
                peers.append(measure(model, table))
                pd.DataFrame(peers).to_csv(cache, index=False)
    if "hugiml" not in models:
        return
    rows = pd.DataFrame(peers + [measure("hugiml", table) for table in tables])
    errors, seconds = (
        rows.pivot(index="method", columns="dataset", values=v) for v in ("error", "seconds")
    )
    ours = rows[rows.method == "hugiml"].set_index("dataset")
    print(ours[["task", "units"]].join(errors.T).round(4).to_string())
    for peer in errors.index.drop("hugiml"):
        pair = errors.loc[["hugiml", peer]].dropna(axis=1)
        wins = (pair.loc["hugiml"] < pair.loc[peer]).groupby(ours.task).agg(["sum", "size"])
        print(f"\nBeside {peer}:\n{elo_table(pair, peer)}\n{wins.set_axis(['wins', 'of'], axis=1)}")
    print(f"\nOn the tables that every model has:\n{elo_table(errors, 'lightgbm')}")
    ratios = (seconds / seconds.loc["hugiml"]).T.agg(["min", "median"]).round(1)
    print(f"\nCPU time of a fit, in HUGIML's (median {ours.seconds.median():.2f} s):\n{ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", choices=["published", "unseen"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("peers.csv"))
    parser.add_argument("--models", nargs="+", default=["hugiml", "lightgbm", "catboost", "ebm"])
    parser.add_argument(
        "--seconds", type=float, default=np.inf, help="after these, a peer starts no more fits"
    )
    arguments = parser.parse_args()
    warm_up()
    with threadpool_limits(1):
        if arguments.tables == "published":
            published(*arguments.paths)
        else:
            unseen(arguments.paths, arguments.cache, arguments.models, arguments.seconds)


if __name__ == "__main__":
    main()
