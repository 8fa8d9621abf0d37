import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from hugiml import HUGIMLClassifier


def test_points_double_the_odds(fitted, mixed_table):
    X, _ = mixed_table(1)
    for good in 0, 1:
        card = fitted.scorecard(pdo=40, base_points=500, base_odds=10, good=good)
        chance, points = card.predict_proba(X), card.points(X)
        assert chance[:, good] / chance[:, 1 - good] == pytest.approx(
            10 * 2 ** ((points - 500) / 40)
        )
        exact = 500 + 40 * np.log2(np.exp(fitted.decision_function(X) * (2 * good - 1)) / 10)
        assert np.median(np.abs(points - exact)) < 20


def test_the_stated_loss_is_the_measured_one(fitted, mixed_table):
    X, y = mixed_table(1, 2000)
    card = fitted.scorecard(X, y)
    for name, model in ("model", fitted), ("scorecard", card):
        chance = model.predict_proba(X)[:, 1]
        assert card.loss[f"{name}_auc"] == pytest.approx(roc_auc_score(y, chance))
        assert card.loss[f"{name}_log_loss"] == pytest.approx(log_loss(y, chance))
    assert card.loss.scorecard_auc > card.loss.model_auc - 0.01
    assert 0 < fitted.scorecard().loss.expected_rise_in_log_loss < 0.03
    assert "scorecard_auc" in repr(card)


def test_the_printed_table_gives_the_totals_and_stays_monotone(mixed_table):
    X, y = mixed_table()
    X = X.rename(columns={"net income": "income"}).astype({"colour": object})
    card = HUGIMLClassifier(max_length=1, monotonic_cst={"age": 1}).fit(X, y).scorecard(good=1)
    X.loc[:9, "colour"], X.loc[5:15, "age"] = "violet", np.nan
    total = pd.Series(card.table.points[0], X.index)
    for name, lines in card.table[1:].groupby("characteristic"):
        points = pd.Series(np.nan, X.index)
        for _, text, worth in lines.itertuples(index=False):
            if text in ("missing", "any other"):
                points[X[name].isna() == (text == "missing")] = worth
            else:
                points[X.eval(text) if name in text else X[name] == eval(text)] = worth
        total += points
    assert total.tolist() == card.points(X).tolist()
    assert card.table.query("characteristic == 'age'").points[:-1].is_monotonic_increasing


def test_the_commoner_class_earns_the_points(mixed_table):
    X, y = mixed_table(rows=200, classes=5)
    assert (
        HUGIMLClassifier().fit(X, np.where(y == 4, "late", "in time")).scorecard().good == "in time"
    )
    with pytest.raises(ValueError, match="two classes"):
        HUGIMLClassifier(penalty=1).fit(X, y).scorecard()


def test_each_range_of_whole_numbers_or_levels_can_be_reached():
    rng = np.random.default_rng(0)
    codes = rng.integers(6, size=1500)
    y = 0.5 * codes + 3 * (codes >= 3) + rng.logistic(size=1500) > 2.5
    for cells in codes, pd.Categorical.from_codes(codes, list("abcdef"), ordered=True):
        X = pd.DataFrame({"x": cells})
        texts = HUGIMLClassifier().fit(X, y).scorecard().table.attribute[1:-1]
        assert len(texts) > 2
        assert all(X.eval(text, engine="python").any() for text in texts)
