import numpy as np
import pandas as pd
import pytest

from hugiml import HUGIMLClassifier, HUGIMLRegressor

DIRECTIONS = {"a": 1, "b": -1, "grade": 1, "flag": -1}
SWEEPS = {
    "a": np.linspace(-9, 9, 61),
    "b": np.linspace(-9, 9, 61),
    "grade": "dcba",
    "flag": [False, True],
}


def table(rng, rows, spread=1):
    X = pd.DataFrame(rng.normal(0, spread, (rows, 3)), columns=list("abc"))
    X = X.mask(rng.random(X.shape) < 0.05)
    grade = pd.Categorical.from_codes(rng.integers(0, 4, rows), list("dcba"), ordered=True)
    return X.assign(grade=grade, flag=rng.random(rows) < 0.5)


def breaches(model, X):
    """The columns along which some row's score goes the wrong way."""
    score = getattr(model, "decision_function", model.predict)
    return {
        name
        for name, direction in DIRECTIONS.items()
        if (direction * np.diff([score(X.assign(**{name: v})) for v in SWEEPS[name]], axis=0)).min()
        < -1e-9
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "model",
    [
        HUGIMLClassifier(penalty=0.2),
        HUGIMLClassifier(method="published"),
        HUGIMLRegressor(),
        HUGIMLRegressor(max_units=14),
    ],
    ids=["stepwise", "published", "regressor", "full"],
)
def test_constraints_hold_far_from_data_that_defy_them(model, seed):
    rng = np.random.default_rng(seed)
    X, far = table(rng, 800), table(rng, 200, spread=4)
    a, b, c = X[list("abc")].fillna(0).to_numpy().T
    grade = X.grade.cat.codes
    y = 2 * a * c + a - b + 2 * np.sin(3 * b) + grade - 3 * (grade == 2) + 2 * X.flag * c
    y = y + rng.logistic(size=800)
    y = y if isinstance(model, HUGIMLRegressor) else (y > 0) ^ (y[0] > 0) ^ bool(seed)
    assert len(breaches(model.set_params(monotonic_cst=None).fit(X, y), far)) >= 3
    model.set_params(monotonic_cst=DIRECTIONS).fit(X, y)
    assert not breaches(model, far)
    assert not breaches(model.without(X, y, columns=["c"]), far)


@pytest.mark.parametrize("first_row", [0, 1])
def test_a_true_constraint_keeps_the_interaction(first_row):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = ((X[:, 0] > 0) & (X[:, 1] < 0.5)).astype(int)
    y[0] = first_row
    assert HUGIMLClassifier(monotonic_cst=[1, -1, 0]).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize(
    ("constraints", "classes", "message"),
    [
        ({"agee": 1}, 2, "not a column"),
        ({"age": 2}, 2, "-1, 0 or 1"),
        ({"colour": 1}, 2, "no order"),
        ([1, 0], 2, "list of 7"),
        ({"age": 1}, 3, "two classes"),
    ],
)
def test_bad_constraints_are_named(mixed_table, constraints, classes, message):
    with pytest.raises(ValueError, match=message):
        HUGIMLClassifier(monotonic_cst=constraints).fit(*mixed_table(rows=60, classes=classes))
