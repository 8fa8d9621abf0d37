"""How often the gate fails real runs in which only a seed changed, and misses ones that are worse.

    python benchmarks/accuracy/gate_scores.py FOLDER

The runs take about two CPU-minutes, and are kept in the folder.
"""

import sys
from dataclasses import replace
from itertools import permutations, product
from math import inf
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import datasets, ensemble, tree
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

import hugiml
from hugiml.gate.verdict import Thresholds, compare
from hugiml.metrics import MetricChoice
from hugiml.results.records import Run
from hugiml.results.rescoring import rescored
from hugiml.results.store import read_run

# Of 21 to 1,797 rows. The rules' constants were chosen on other tables.
TASKS = (
    *("StacklossHigh", "ScotlandHighYesVote", "StateCrimeHighMurder", "StrikesHighDuration"),
    *("CCard_HighAvgExp", "WineClass1", "MacroData_HighInflation", "Star98_HighAboveRate"),
    *("ModeChoice", "DigitsHighVsLow64"),
)
SEEDS = range(5)
HARMS = ("a tenth of the labels shuffled", "half the rows", "the best column lost")
METRICS = {
    "AUC, R²": "binary=roc_auc,regression=r2",
    "log loss, RMSE": "binary=log_loss,regression=rmse",
}
SCORES_ONLY = Thresholds(time_ratio=inf)
BOOSTER = {"n_estimators": 40, "num_leaves": 8, "min_child_samples": 3, "verbose": -1}
BOOSTER |= {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.7}
TREE = {"max_features": "sqrt", "min_samples_leaf": 3}
MODELS = {
    "extra trees": (ensemble.ExtraTreesClassifier(30), ensemble.ExtraTreesRegressor(30)),
    "LightGBM": (LGBMClassifier(**BOOSTER), LGBMRegressor(**BOOSTER)),
    "one random tree": (tree.DecisionTreeClassifier(**TREE), tree.DecisionTreeRegressor(**TREE)),
}


class Harmed(BaseEstimator):
    """An estimator that learns from spoilt data."""

    def __init__(self, estimator, harm):
        self.estimator, self.harm = estimator, harm

    def fit(self, X, y):
        X, y, chance = np.array(X), np.array(y), np.random.default_rng(0)
        if self.harm == HARMS[0]:
            y = np.where(chance.random(len(y)) < 0.1, chance.permutation(y), y)
        elif self.harm == HARMS[1]:
            rows = np.argsort(y, kind="stable")[::2]
            X, y = X[rows], y[rows]
        else:
            centred = X - X.mean(axis=0)
            X[:, np.argmax(np.abs(y @ centred) / (centred.std(axis=0) + 1e-12))] = 0
        self.fitted_ = clone(self.estimator).fit(X, y)
        if hasattr(self.fitted_, "classes_"):
            self.classes_ = self.fitted_.classes_
        return self

    def predict(self, X):
        return self.fitted_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X):
        return self.fitted_.predict_proba(X)

    def __sklearn_tags__(self):
        return self.estimator.__sklearn_tags__()


def tables() -> list[str | hugiml.Dataset]:
    wine = datasets.load_wine(as_frame=True).frame.drop(columns="target")
    iris = datasets.load_iris(as_frame=True).frame.drop(columns="target")
    return [
        *TASKS,
        hugiml.Dataset.from_frame(wine, "proline", name="proline", task="regression"),
        hugiml.Dataset.from_frame(iris, "sepal width (cm)", name="sepals", task="regression"),
    ]


def run_of(folder: Path, seed: int, harm: str | None = None) -> dict[str, Run]:
    """By the metrics that judge it."""
    if not (folder / "summary.json").exists():
        models = []
        for name, pair in MODELS.items():
            seeded = (clone(estimator).set_params(random_state=seed) for estimator in pair)
            classifier, regressor = (Harmed(e, harm) if harm else e for e in seeded)
            models.append(hugiml.Model(name, classifier, regressor=regressor))
        hugiml.compare(models, tables(), dir=folder, resume=True)
    run = read_run(folder)
    return {name: rescored(run, MetricChoice.parse(text)) for name, text in METRICS.items()}


def failures(pairs: list[tuple[Run, Run]], model: str) -> str:
    def alone(run: Run) -> Run:
        return replace(run, cases=[case for case in run.cases if case.model == model])

    verdicts = [compare(alone(old), alone(new), SCORES_ONLY) for old, new in pairs]
    assert not any(found.kind == "broken" for v in verdicts for found in v.findings)
    return f"{sum(not verdict.passed for verdict in verdicts)} of {len(pairs)}"


def main(folder: Path) -> None:
    seeded = [run_of(folder / f"seed-{seed}", seed) for seed in SEEDS]
    harmed = [run_of(folder / f"harm-{n}", 100 + n, harm) for n, harm in enumerate(HARMS)]
    print("Gates that fail", "metrics", "another seed", *HARMS, sep=" | ")
    for model, metrics in product(MODELS, METRICS):
        runs = [run[metrics] for run in seeded]
        harms = (failures([(run, worse[metrics]) for run in runs], model) for worse in harmed)
        print(model, metrics, failures(list(permutations(runs, 2)), model), *harms, sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
