"""How often the corrected resampled t-test calls equal models different, on real tables.

    python benchmarks/accuracy/one_table.py [--draws 200]

Each draw is a small table: rows, whole groups or a stretch of time, out of a large real one. Its
models are cross-validated and tested at the 5% level. Models are made equal in two ways:

- twins: one learner, each with its own noise in the features. The noise stays with a row through
  all folds, so on any one table a twin is lucky throughout, as real models are.
- rivals: ridge, nearest neighbours and a tree, less their mean difference over all draws. This is
  also how often the 95% interval misses the true difference.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import sklearn
from sklearn.datasets import load_digits
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor
from statsmodels import datasets

from hugiml.metrics.auc import auc
from hugiml.stats.resampled_t import ResampledT
from hugiml.stats.significance import ALPHA

NEIGHBOURS = 15
TWIN_NOISE = 0.5  # in standard deviations of a feature


@dataclass(frozen=True)
class Population:
    name: str
    X: np.ndarray
    y: np.ndarray
    size: int  # the rows, groups or moments of one draw
    groups: np.ndarray | None = None
    in_time: bool = False

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """Rows, and their groups."""
        if self.in_time:
            return rng.integers(len(self.y) - self.size) + np.arange(self.size), None
        if self.groups is None:
            return rng.choice(len(self.y), self.size, replace=False), None
        chosen = rng.choice(np.unique(self.groups), self.size, replace=False)
        rows = np.flatnonzero(np.isin(self.groups, chosen))
        return rows, self.groups[rows]


def population(name, X, y, size, **more) -> Population:
    X = np.asarray(X, dtype=float)
    X = X[:, X.std(axis=0) > 0]
    return Population(
        name, (X - X.mean(axis=0)) / X.std(axis=0), np.asarray(y, float), size, **more
    )


def lagged(series: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray]:
    windows = np.lib.stride_tricks.sliding_window_view(series, lags + 1, axis=-1)
    windows = windows.reshape(-1, lags + 1)
    return windows[:, :-1], windows[:, -1]


def populations() -> dict[str, list[Population]]:
    def table(name: str) -> pd.DataFrame:
        return getattr(datasets, name).load_pandas().data

    fair, health, travel = table("fair"), table("randhie"), table("modechoice")
    digits, health_X = load_digits(), health.drop(columns="mdvis")
    births = table("fertility").loc[:, "1990":"2010"].dropna().diff(axis=1).to_numpy()[:, 1:]
    country = np.repeat(np.arange(len(births)), births.shape[1] - 4)
    household = health_X.groupby(list(health_X)).ngroup().to_numpy()  # one plan and one person
    trips, traveller = travel.drop(columns=["individual", "choice"]), travel.individual.to_numpy()
    co2 = table("co2").co2.interpolate().diff().dropna().to_numpy()
    sea = table("elnino").drop(columns="YEAR").to_numpy().ravel()
    return {
        "rows": [
            population("fair", fair.drop(columns="affairs"), fair.affairs > 0, 300),
            population("randhie", health_X, np.log1p(health.mdvis), 300),
            population("digits", digits.data, digits.target > 4, 200),
        ],
        "groups": [
            population("fertility", *lagged(births, 4), 20, groups=country),
            population("randhie", health_X, np.log1p(health.mdvis), 40, groups=household),
            population("modechoice", trips, travel.choice, 40, groups=traveller),
        ],
        "time": [
            population("co2", *lagged(co2, 8), 240, in_time=True),
            population("elnino", *lagged(sea, 12), 150, in_time=True),
            population("sunspots", *lagged(table("sunspots").SUNACTIVITY, 6), 90, in_time=True),
        ],
    }


def ridge(X, y, X_test):
    centre = X.mean(axis=0)
    centred = X - centre
    weights = np.linalg.solve(centred.T @ centred + 10 * np.eye(X.shape[1]), centred.T @ y)
    return (X_test - centre) @ weights + y.mean()


def neighbours(X, y, X_test):
    distances = (X**2).sum(axis=1) - 2 * X_test @ X.T
    k = min(NEIGHBOURS, len(y) // 3)
    return y[np.argpartition(distances, k, axis=1)[:, :k]].mean(axis=1)


def tree(X, y, X_test):
    model = DecisionTreeRegressor(max_depth=4, min_samples_leaf=5, random_state=0)
    model.fit(X.astype(np.float32), y, check_input=False)
    return model.predict(X_test.astype(np.float32), check_input=False)


def fold_scores(source: Population, splitter, rng) -> tuple[np.ndarray, float]:
    """(7, folds): three rivals, then two pairs of twins. And the ratio of test to training rows."""
    rows, groups = source.draw(rng)
    X, y = source.X[rows], source.y[rows]
    noisy = [X + TWIN_NOISE * rng.standard_normal(X.shape) for _ in range(4)]
    models = [(ridge, X), (neighbours, X), (tree, X)]
    models += zip([ridge, ridge, neighbours, neighbours], noisy, strict=True)
    is_binary = set(y) == {0, 1}
    folds = list(splitter.split(X, y, groups))
    scores = np.empty((len(models), len(folds)))
    for f, (train, test) in enumerate(folds):
        for m, (learn, features) in enumerate(models):
            output = learn(features[train], y[train], features[test])
            rmse = np.sqrt(np.mean((output - y[test]) ** 2))
            scores[m, f] = auc(y[test] == 1, output, None) if is_binary else rmse
    return scores, sum(len(test) for _, test in folds) / sum(len(train) for train, _ in folds)


def false_alarms(source: Population, splitter, draws: int) -> dict[str, list[float]]:
    """For each pair of equal models, the share of draws in which they are called different."""
    rng = np.random.default_rng(0)
    drawn, ratios = zip(*(fold_scores(source, splitter, rng) for _ in range(draws)), strict=True)
    scores = np.array(drawn).transpose(1, 0, 2)  # (models, draws, folds)
    rivals = [a - b - (a - b).mean() for a, b in combinations(scores[:3], 2)]
    pairs = {"twins": [scores[3] - scores[4], scores[5] - scores[6]], "rivals": rivals}
    return {
        kind: [np.mean(ResampledT.of(d, np.mean(ratios)).p_values() < ALPHA) for d in differences]
        for kind, differences in pairs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=200)
    draws = parser.parse_args().draws
    sklearn.set_config(skip_parameter_validation=True)
    seeds, sources = np.random.RandomState(0), populations()
    designs = {
        "5 folds": ("rows", KFold(5)),
        "10 folds": ("rows", KFold(10)),
        "3 folds": ("rows", KFold(3)),
        "5 folds x 5": ("rows", RepeatedKFold(n_splits=5, n_repeats=5, random_state=seeds)),
        "3 folds x 10": ("rows", RepeatedKFold(n_splits=3, n_repeats=10, random_state=seeds)),
        "3 holdouts of 25%": ("rows", ShuffleSplit(3, test_size=0.25, random_state=seeds)),
        "5 folds by group": ("groups", GroupKFold(5, shuffle=True, random_state=seeds)),
        "5 folds in time": ("time", TimeSeriesSplit(5)),
    }
    print("| Splits | Twins | Rivals | Worst pair |\n| --- | ---: | ---: | ---: |")
    for design, (kind, splitter) in designs.items():
        rates = defaultdict(list)
        for source in sources[kind]:
            for pair, shares in false_alarms(source, splitter, draws).items():
                rates[pair] += shares
        twins, rivals = rates["twins"], rates["rivals"]
        cells = (np.mean(twins), np.mean(rivals), max(twins + rivals))
        print(f"| {design} | {' | '.join(f'{cell:.1%}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
