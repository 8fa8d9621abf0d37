import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from hugiml import Dataset, Model, compare

SHUFFLED = KFold(3, shuffle=True, random_state=42)


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (KFold(4), SHUFFLED),
        (ShuffleSplit(3, random_state=1), SHUFFLED),
        (ShuffleSplit(1, random_state=2), SHUFFLED),
        (TimeSeriesSplit(3), TimeSeriesSplit(3)),
    ],
)
def test_a_model_that_minds_the_order_of_rows_scores_as_in_scikit_learn(outer, inner, tmp_path):
    cells = np.random.default_rng(0).normal(size=(120, 3))
    X, y = pd.DataFrame(cells[:, :2], columns=["a", "b"]), cells.sum(axis=1)
    model, grid = SGDRegressor(max_iter=3, tol=None, shuffle=False), {"alpha": [0.001, 0.1, 1]}
    dataset = Dataset.from_frame(X.assign(y=y), "y", splits=outer)
    run = compare([Model("sgd", model, grid, native=True)], dataset, dir=tmp_path / "run")
    expected = cross_val_score(GridSearchCV(model, grid, cv=inner), X, y, cv=outer)
    assert list(run.folds.score) == pytest.approx(expected, abs=1e-12)
