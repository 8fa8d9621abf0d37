import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings
from hugiml.metrics import metric_named
from hugiml.nested_cv import steps
from hugiml.nested_cv.preprocessing import default_preprocessing


@pytest.fixture
def table():
    """Builds a dataset with numbers, a category and missing cells, from a task or from labels."""

    def build(task="binary", rows=90, labels=None, **fields):
        random = np.random.default_rng(0)
        if labels is None:
            kinds = {"binary": ["no", "yes"], "multiclass": ["c", "a", "b"]}.get(task)
            labels = random.choice(kinds, rows) if kinds else random.normal(size=rows)
        y = pd.Series(labels)
        rows, ranks = len(y), pd.factorize(y, sort=True)[0]
        X = pd.DataFrame(
            {
                "colour": pd.Categorical(random.choice(["red", "green", "blue", None], rows)),
                "signal": ranks / ranks.std() + random.normal(size=rows) * 0.7,
                "noise": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            }
        )
        return Dataset("table", X, y, task, **{k: pd.Series(v) for k, v in fields.items()})

    return build


@pytest.fixture
def recipe():
    """Builds the recipe that a run with seed 42 would make for a dataset."""

    def build(dataset, model, preprocessing=None, metric=None, **settings):
        metric = metric or ("r2" if dataset.task == "regression" else "roc_auc")
        metric = metric_named(metric) if isinstance(metric, str) else metric
        preprocessing = default_preprocessing() if preprocessing is None else preprocessing
        return steps.ModelRecipe(model, preprocessing, 42, metric, **settings)

    return build


@pytest.fixture
def run(recipe):
    """Runs a model on a dataset's first `n` outer folds, or on all, and gives their records."""

    def run(dataset, model, folds=None, n=None, **settings):
        plan, made = (
            steps.plan(dataset, folds or FoldSettings()),
            recipe(dataset, model, **settings),
        )
        with threadpool_limits(1):
            return [steps.run_fold(plan, made, fold).record for fold in range(n or plan.n_folds)]

    return run
