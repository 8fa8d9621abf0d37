from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from hugiml import HUGIMLClassifier, HUGIMLRegressor


def test_effects_are_shapley_values():
    X = pd.DataFrame(list(product([0, 1, 1], [0, 1], [0, 0, 1], [0, 1], [0, 1])) * 30)
    bits = X.to_numpy().T
    y = 3 * bits[0] * bits[1] * bits[2] + 2 * (bits.sum(0) >= 3) + bits[1:].sum(0) % 2
    model = HUGIMLRegressor(penalty=2).fit(X, y + np.random.default_rng(0).normal(0, 0.3, len(y)))
    assert model.term_table().term.str.contains(" of ").any()
    background, row = X.to_numpy()[:72], X.to_numpy()[45]
    worth = {
        known: model.predict(np.where(known, row, background)).mean()
        for known in product([False, True], repeat=5)
    }
    expected = np.zeros(5)
    for turn in map(np.array, permutations(range(5))):
        for j in range(5):
            expected[j] += (worth[tuple(turn <= turn[j])] - worth[tuple(turn < turn[j])]) / 120
    found = model.reasons(X.iloc[[45]], top=None).sort_values("column")
    assert found.effect.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_effects_add_up_to_the_score_less_a_constant(mixed_table, method, classes):
    X, y = mixed_table(rows=300, classes=classes)
    model = HUGIMLClassifier(method=method).fit(X, y)
    found, scores = model.reasons(X, top=None), model.decision_function(X)
    rows = np.flatnonzero(model.predict(X) == 1)
    if classes == 3:
        scores = scores @ ([-0.5, 1, -0.5] if method == "stepwise" else [0, 1, 0])
    assert np.ptp(scores[rows] - found.groupby("row").effect.sum()[rows]) < 1e-9


def test_reasons_push_one_way_and_quote_the_row(fitted, mixed_table):
    X = mixed_table(1, 50)[0].rename(index="applicant {}".format)
    found = fitted.reasons(X, top=2, toward=0)
    assert set(found["class"]) == {0}
    assert found.effect.min() > 0
    assert found.groupby("row").effect.is_monotonic_decreasing.all()
    assert set(found["rank"]) == {1, 2}
    cells = pd.Series([X.loc[r.row, r.column] for r in found.itertuples()], dtype=object)
    assert found.value.equals(cells)
    assert found.query("column == 'age'").value.max() < 55  # the young are in class 0
    with pytest.raises(ValueError, match="toward must be"):
        fitted.reasons(X, toward="bad")
