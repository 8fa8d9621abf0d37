"""Place built-in models on TabArena-Lite, and set our default CatBoost beside the published one.

    python benchmarks/accuracy/tabarena.py TABLES FOLDER [--models hugiml ...] [--trials N]

TABLES is `tabarena-lite`, or a folder of its tables with a manifest. Each model's run is kept in
FOLDER under its name, so `--models` reruns some and keeps the rest. All are then merged into
FOLDER/placed. `bagged-catboost` imitates the published entry, and is only in the last table.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import KFold, StratifiedKFold

import hugiml
from hugiml import cli
from hugiml.results.references import reference_named

METRICS = "binary=roc_auc,multiclass=log_loss,regression=rmse"
PLACED = ["hugiml", "lightgbm-wide", "catboost-default", "catboost"]
BAG = "bagged-catboost"


def bag(kind, splitter, X, y) -> list:
    """Eight models, each of which stops early on the eighth of the rows that it does not see."""
    levels = list(X.select_dtypes(exclude=["number", "bool"]))
    settings = {"learning_rate": 0.05, "early_stopping_rounds": 200, "cat_features": levels}
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    y = np.asarray(y)
    return [
        kind(10_000, **settings, **quiet).fit(X.iloc[a], y[a], eval_set=(X.iloc[b], y[b]))
        for a, b in splitter(8, shuffle=True, random_state=0).split(X, y)
    ]


class BaggedClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.members_ = np.unique(y), bag(CatBoostClassifier, StratifiedKFold, X, y)
        return self

    def predict_proba(self, X):
        return np.mean([member.predict_proba(X) for member in self.members_], axis=0)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class BaggedRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.members_ = bag(CatBoostRegressor, KFold, X, y)
        return self

    def predict(self, X):
        return np.mean([member.predict(X) for member in self.members_], axis=0)


def catboost_errors(folder: Path) -> pd.DataFrame:
    """Each dataset's error under the published default, and ours as a ratio to it."""
    scores = reference_named("tabarena").scores
    published = scores[scores.method == "CAT (default)"].set_index("dataset").metric_error
    table = {}
    for name in ("catboost-default", BAG):
        if (folder / name).exists():
            results = hugiml.load_run(folder / name).results.set_index("dataset")
            errors = results.score.where(results.metric != "roc_auc", 1 - results.score)
            table |= {"published": published, name: errors / published} | table
    return pd.DataFrame(table).dropna(thresh=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="*", choices=[*PLACED, BAG], default=PLACED)
    parser.add_argument("--trials", type=int, default=25)
    arguments = parser.parse_args()
    folder = arguments.folder
    bagged = hugiml.Model(BAG, BaggedClassifier(), {}, native=True, regressor=BaggedRegressor())
    for name in arguments.models:
        model = bagged if name == BAG else name
        options = {"metric": METRICS, "trials": arguments.trials, "dir": folder / name}
        hugiml.compare(model, arguments.tables, **options)
    if (folder / "placed/run.json").exists():
        shutil.rmtree(folder / "placed")
    runs = [str(folder / name) for name in PLACED if (folder / name).exists()]
    cli.main(["report", *runs, "--output", str(folder / "placed"), "--against", "tabarena"])
    print(catboost_errors(folder).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
