import numpy as np
import pandas as pd
import pytest

from hugiml.classifier import HUGIMLClassifier


@pytest.fixture(scope="session")
def mixed_table():
    """Makes a table with most kinds of column, and a label that needs most kinds of term."""

    def make(seed=0, rows=600, classes=2):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "age": rng.integers(18, 80, rows),
                "dose": rng.normal(size=rows),
                "net income": rng.lognormal(10, 1.2, rows).round(),
                "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
                "colour": pd.Categorical(rng.choice(["red", "green", "blue", None], rows)),
                "smoker": rng.random(rows) < 0.4,
                "noise": rng.normal(size=rows),
            }
        )
        score = (
            (X.age - 50) / 20
            + 2.5 * ((X.colour == "red") & (X.dose > 0))
            + 1.5 * X.gappy.isna()
            + 1.5 * X.dose * X.gappy.fillna(0)
            + X.smoker * np.log(X["net income"] / 10_000)
            + rng.logistic(size=rows) / 2
        )
        return X, pd.qcut(score, classes, labels=False).to_numpy()

    return make


@pytest.fixture(params=["stepwise", "published"])
def method(request):
    return request.param


@pytest.fixture(scope="session")
def fitted(mixed_table):
    """The default classifier of `mixed_table()`, for tests that only read it."""
    return HUGIMLClassifier().fit(*mixed_table())
