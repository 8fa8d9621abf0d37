"""A warm `hugiml.compare` on a small table, beside the scikit-learn loop that it replaces.

    OMP_NUM_THREADS=1 python benchmarks/speed/warm_compare.py

The loop is `cross_val_score` of each model, inside a `GridSearchCV` where it has a grid, over the
same folds and imputation. The two must give the same scores. Each time is the best of five. The
last column is the share of `compare` that goes into the predictions which it stores.
"""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from hugiml import Model, compare
from hugiml.nested_cv.trained import Trained
from hugiml.results.predictions import Predictions

TABLE = load_breast_cancer(as_frame=True).frame.astype({"target": int})
BAYES, NEIGHBOURS = GaussianNB(), KNeighborsClassifier()
TREE = DecisionTreeClassifier(random_state=0)
LINEAR = LogisticRegression(solver="liblinear", random_state=0)
FOREST = RandomForestClassifier(random_state=0)
STUDIES = {
    "naive Bayes alone": [Model("bayes", BAYES)],
    "four untuned models": [
        Model(type(one).__name__, one) for one in (BAYES, TREE, LINEAR, FOREST)
    ],
    "neighbours, 3 candidates": [Model("knn", NEIGHBOURS, {"n_neighbors": [3, 9, 27]})],
    "a tree and a linear model, 4 each": [
        Model("tree", TREE, {"max_depth": [2, 3, 5, 8]}),
        Model("linear", LINEAR, {"C": [0.01, 0.1, 1, 10]}),
    ],
}


def with_compare(models: list[Model]) -> list[float]:
    return compare(models, TABLE, target="target").results.score.tolist()


def with_a_loop(models: list[Model]) -> list[float]:
    X, y = TABLE.drop(columns="target").astype(np.float32), TABLE.target
    outer, inner = (StratifiedKFold(n, shuffle=True, random_state=42) for n in (5, 3))
    scores = []
    for model in models:
        estimator = Pipeline([("fill", SimpleImputer(strategy="median")), ("m", model.estimator)])
        if model.grid:
            grid = {f"m__{name}": values for name, values in model.grid.items()}
            estimator = GridSearchCV(estimator, grid, cv=inner, scoring="roc_auc")
        scores.append(cross_val_score(estimator, X, y, cv=outer, scoring="roc_auc").mean())
    return scores


def seconds(action: Callable[[], object]) -> tuple[float, float]:
    """CPU and wall."""
    times = []
    for _ in range(5):
        cpu, wall = time.process_time(), time.perf_counter()
        action()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return min(cpu for cpu, _ in times), min(wall for _, wall in times)


def share_of_predictions(action: Callable[[], object]) -> float:
    """Of the CPU time: the outputs that the metric does not need, and writing the files."""
    spent = []

    def timed(function: Callable) -> Callable:
        def call(*arguments: object, **keywords: object) -> object:
            started = time.process_time()
            result = function(*arguments, **keywords)
            spent.append(time.process_time() - started)
            return result

        return call

    with (
        patch.object(Predictions, "save", timed(Predictions.save)),
        patch.object(Trained, "other_outputs", timed(Trained.other_outputs)),
    ):
        started = time.process_time()
        action()
        return sum(spent) / (time.process_time() - started)


if __name__ == "__main__":
    rows = {}
    for name, models in STUDIES.items():
        np.testing.assert_allclose(with_compare(models), with_a_loop(models), atol=1e-9)
        ours, theirs = (seconds(partial(way, models)) for way in (with_compare, with_a_loop))
        rows[name] = {
            "compare, CPU s": ours[0],
            "loop, CPU s": theirs[0],
            "CPU ratio": ours[0] / theirs[0],
            "wall ratio": ours[1] / theirs[1],
            "predictions": share_of_predictions(partial(with_compare, models)),
        }
    print(pd.DataFrame(rows).T.round(3).to_string())
    default_run = partial(compare, None, "BreastCancerOriginal", outer_folds=2)
    compare(None, "SpectorGrade", outer_folds=2)
    print(f"with the default models, predictions take {share_of_predictions(default_run):.1%}")
