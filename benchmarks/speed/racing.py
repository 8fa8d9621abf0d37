"""Measure racing beside RandomizedSearchCV and Optuna, in CPU time and outer AUC.

    python benchmarks/speed/racing.py FILE:TARGET... [--models A,B] [--folds 5] [--cache FILE]

Each search gets the same binary tables, folds, space and number of trials, on one thread, and its
time includes the winner's refit. The peers get a matrix that was encoded off their clock. Optuna
(`pip install optuna`) samples by TPE, and its median pruner sees each inner fold's score.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import RandomizedSearchCV
from threadpoolctl import threadpool_limits

from hugiml import Dataset, Model
from hugiml.data.splits import FoldSettings
from hugiml.metrics import metric_named
from hugiml.nested_cv import steps
from hugiml.nested_cv.catalogue import catalogue_model
from hugiml.nested_cv.preprocessing import default_preprocessing

SEED = 42
AUC = get_scorer("roc_auc")
Space = dict[str, object]
Scores = tuple[float, float]  # the winner's AUC on the outer test part, and on the inner folds


def space_of(name: str) -> tuple[BaseEstimator, Space]:
    """Without early stopping, which RandomizedSearchCV cannot do on rows of each training part."""
    if name.endswith("-wide"):  # these do stop early, so they can only meet the exact search
        model = catalogue_model(name, "binary")
        return model.estimator, model.grid
    boosting = {"n_estimators": randint(100, 500), "learning_rate": loguniform(0.01, 0.3)}
    sampling = {"subsample": uniform(0.5, 0.5), "colsample_bytree": uniform(0.4, 0.6)}
    penalty = {"reg_lambda": loguniform(0.01, 30)}
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(subsample_freq=1, verbose=-1, n_jobs=1, random_state=SEED)
        trees = {"num_leaves": randint(4, 64), "min_child_samples": randint(5, 60)}
        return model, boosting | sampling | penalty | trees
    if name == "xgboost":
        from xgboost import XGBClassifier

        trees = {"max_depth": randint(2, 9), "min_child_weight": loguniform(0.5, 20)}
        return XGBClassifier(n_jobs=1, random_state=SEED), boosting | sampling | penalty | trees
    if name == "catboost":
        from catboost import CatBoostClassifier

        quiet = {"verbose": False, "allow_writing_files": False}
        trees = {"depth": randint(3, 8), "random_strength": loguniform(0.1, 10)}
        model = CatBoostClassifier(thread_count=1, random_seed=SEED, **quiet)
        return model, boosting | penalty | trees
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=SEED), {
        "n_estimators": randint(100, 400),
        "max_depth": randint(3, 20),
        "min_samples_leaf": randint(1, 20),
        "max_features": uniform(0.1, 0.7),
    }


class OuterFold:
    def __init__(self, plan: steps.FoldPlan, fold: int, name: str, trials: int) -> None:
        self.plan, self.fold, self.trials = plan, fold, trials
        self.estimator, self.space = space_of(name)
        outer, inner = plan.folds[fold]
        self.train, self.test, self.y = outer.train, outer.test, pd.factorize(plan.y, True)[0]
        encoder = default_preprocessing().fit(plan.dataset.X.take(self.train), self.y[self.train])
        self.X = encoder.transform(plan.dataset.X)
        self.inner = [(part.train, part.test) for part in inner]

    def ours(self, search: str) -> Scores:
        model, metric = Model("m", self.estimator, self.space), metric_named("roc_auc")
        recipe = steps.ModelRecipe(
            model, default_preprocessing(), SEED, metric, self.trials, search
        )
        steps.warm_up(self.plan, recipe)
        self.started = process_time()
        record = steps.run_fold(self.plan, recipe, self.fold).record
        return record.score, record.inner_score

    def random(self) -> Scores:
        search = RandomizedSearchCV(
            self.estimator, self.space, n_iter=self.trials, scoring=AUC, cv=self.inner, refit=False
        )
        search.set_params(random_state=SEED).fit(self.X, self.y)
        return self.score(search.best_params_, self.train, self.test), search.best_score_

    def optuna(self) -> Scores:
        import optuna

        def suggest(trial: optuna.Trial, name: str, values: randint) -> float:
            kind, (low, high) = values.dist.name, values.support()
            if kind == "randint":
                return trial.suggest_int(name, low, high)
            return trial.suggest_float(name, low, high, log=kind == "loguniform")

        def objective(trial: optuna.Trial) -> float:
            parameters = {name: suggest(trial, name, v) for name, v in self.space.items()}
            scores = []
            for step, (train, test) in enumerate(self.inner):
                scores.append(self.score(parameters, train, test))
                trial.report(np.mean(scores), step)
                if step < len(self.inner) - 1 and trial.should_prune():
                    raise optuna.TrialPruned
            return np.mean(scores)

        optuna.logging.disable_default_handler()
        sampler, pruner = optuna.samplers.TPESampler(seed=SEED), optuna.pruners.MedianPruner()
        study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        self.started = process_time()
        study.optimize(objective, self.trials)
        return self.score(study.best_params, self.train, self.test), study.best_value

    def score(self, parameters: Space, train: np.ndarray, test: np.ndarray) -> float:
        fitted = clone(self.estimator).set_params(**parameters).fit(self.X[train], self.y[train])
        return AUC(fitted, self.X[test], self.y[test])

    def measure(self, search: str) -> tuple[float, float, float]:
        """CPU seconds, and the two scores."""
        peers: dict[str, Callable[[], Scores]] = {"random": self.random, "optuna": self.optuna}
        self.started = process_time()
        scores = peers[search]() if search in peers else self.ours(search)
        return process_time() - self.started, *scores


def report(results: pd.DataFrame) -> None:
    """For each model and other search, over the folds that both it and the race have run."""
    race = results[results.search == "race"].drop(columns="search")
    others = results[results.search != "race"]
    pairs = others.merge(race, on=["table", "model", "fold"], suffixes=("", "_race"))
    pairs["gain"] = pairs.auc_race - pairs.auc
    for (model, search), part in pairs.groupby(["model", "search"]):
        theirs, ours = part.seconds.sum(), part.seconds_race.sum()
        print(
            f"{model:14}{search:8}{len(part):3} folds {theirs:7.1f} s, race {ours:6.1f} s "
            f"{theirs / ours:5.1f}×   race's AUC {part.gain.mean():+.4f} ± {part.gain.sem():.4f}"
            f", inner {(part.inner_race - part.inner).mean():+.4f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET")
    parser.add_argument("--models", default="lightgbm,xgboost,catboost,random-forest")
    parser.add_argument("--searches", default="random,optuna,race", help="also: exact")
    parser.add_argument("--folds", type=int, default=5, help="how many of the 5 outer folds")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--drop", action="append", default=[], help="a column to leave out")
    parser.add_argument("--cache", type=Path, help="keeps the other searches' results, a line each")
    options = parser.parse_args()
    lines = (
        options.cache.read_text().splitlines() if options.cache and options.cache.exists() else []
    )
    cached = {tuple(key): outcome for key, outcome in map(json.loads, lines)}

    rows = []
    for table in options.tables:
        path, _, target = table.partition(":")
        dataset = Dataset.from_file(path, target, drop=options.drop)
        plan = steps.plan(dataset, FoldSettings())
        for model in options.models.split(","):
            for fold in range(options.folds):
                outer = OuterFold(plan, fold, model, options.trials)
                for search in options.searches.split(","):
                    key = dataset.name, plan.folds_hash, options.trials, model, fold, search
                    outcome = cached.get(key) or outer.measure(search)
                    if options.cache and key not in cached and search != "race":
                        with options.cache.open("a") as file:
                            print(json.dumps([key, outcome]), file=file)
                    rows.append((dataset.name, model, fold, search, *outcome))
                    print(*rows[-1], flush=True)
    report(
        pd.DataFrame(rows, columns=["table", "model", "fold", "search", "seconds", "auc", "inner"])
    )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
