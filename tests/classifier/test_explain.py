import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from hugiml.classifier import HUGIMLClassifier


def read(text, X):
    """A term's value on the raw table, from its text alone."""
    names = {f"c{j}": X[name] for j, name in enumerate(X)}
    for j, name in enumerate(X):
        text = re.sub(rf"`{name}`|\b{name}\b", f"c{j}", text)
    text = re.sub(r"'(\d{4}-[^']*)'", r"time('\1')", text)
    names |= {
        "clip": lambda x, low, high: x.clip(low, high),
        "finite": lambda x: x.where(np.isfinite(x)),
        "days": lambda span: span / pd.Timedelta(days=1),
        "time": pd.Timestamp,
    }

    def holds(rule):
        rule = rule.replace(" is missing", ".isna()").replace(" is present", ".notna()")
        return eval(re.sub(r"(.*) <= (\S+) < (.*)", r"(\1 <= \2) & (\2 < \3)", rule), names) * 1

    if counted := re.fullmatch(r"(at least|exactly|an odd number) ?(\d*) of \((.*)\)", text):
        count, m = sum(map(holds, counted[3].split(", "))), int(counted[2] or 0)
        return {"at least": count >= m, "exactly": count == m}.get(counted[1], count % 2) * 1
    number, _, rules = text.rpartition(" if ")
    if not re.search("[<>=]| is ", rules):
        number, rules = rules, ""
    value = eval(number, names).fillna(0) if number else 1
    return value * np.prod([holds(rule) for rule in rules.split(" and ") if rule], axis=0)


def assert_text_is_true(model, X, new):
    table, shares = model.term_table(), model.contributions(new)
    assert table.odds_ratio.to_numpy() == pytest.approx(np.exp(table.weight))
    for term in table.itertuples():
        assert shares[term.term].to_numpy() == pytest.approx(term.weight * read(term.term, new))
        assert term.support == pytest.approx(np.mean(read(term.term, X) != 0))


@pytest.mark.parametrize("seed", range(2))
def test_printed_terms_are_true_on_the_raw_table(mixed_table, method, seed):
    def awkward(X):
        return X.assign(
            age=pd.to_datetime(X.age * 1000, unit="h"), dose=X.dose.where(X.noise < 1.5, np.inf)
        )

    (X, y), (new, _) = mixed_table(seed), mixed_table(9)
    if seed:
        X, new = awkward(X), awkward(new)
    model = HUGIMLClassifier(method=method, penalty=0.06).fit(X, y)
    assert len(model.term_table()) > 10
    assert_text_is_true(model, X, new)


def test_printed_counts_are_true_and_cost_their_conditions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (3000, 14))).add_prefix("bit")
    bits = X.to_numpy().T
    score = (bits[:4].sum(0) % 2) + 1 * (bits[4:9].sum(0) == 2) + (bits[9:].sum(0) >= 3)
    model = HUGIMLClassifier(penalty=2).fit(X, 3 * score + rng.logistic(size=3000) > 4)
    assert {text[:5] for text in model.term_table().term} == {"an od", "exact", "at le"}
    assert model.inspection_units_ == 14
    assert_text_is_true(model, X, X)


@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_sum_to_the_log_odds(mixed_table, method, classes):
    X, y = mixed_table(classes=classes)
    model = HUGIMLClassifier(method=method).fit(X, y)
    shares = model.contributions(X)
    total = shares.sum(axis=1) if classes == 2 else shares.T.groupby("class").sum().T
    assert total.to_numpy() == pytest.approx(model.decision_function(X))
    assert ("class" in model.term_table()) == (classes > 2)


def test_removals_are_recorded_with_their_cause(mixed_table):
    X, y = mixed_table()
    X["age_again"], X["smoker_again"] = X.age + X.noise, X.smoker
    removed = HUGIMLClassifier(method="published").fit(X, y).removed_terms()
    assert {"duplicate", "complement", "vif"} <= set(removed.reason)
    for row in removed[removed.reason != "constant"].itertuples():
        r2 = np.corrcoef(read(row.term, X), read(row.because_of, X))[0, 1] ** 2
        assert r2 == pytest.approx(row.r2 if row.reason == "vif" else 1, abs=1e-6)
        assert row.reason != "vif" or (row.vif > 5 and row.r2 >= 0.8)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_dropped_column_has_no_influence(mixed_table, method, classes):
    X, y = mixed_table(classes=classes)
    model = HUGIMLClassifier(method=method).fit(X, y)
    reduced, changed = model.without(X, y, columns=["dose"]), X.assign(dose=-X.dose)
    assert not np.allclose(model.predict_proba(X), model.predict_proba(changed))
    assert np.array_equal(reduced.predict_proba(X), reduced.predict_proba(changed))
    assert "dropped" in set(reduced.removed_terms().reason)


def test_dropping_a_term_refits_the_others(mixed_table):
    X, y = mixed_table()
    model = HUGIMLClassifier().fit(X, y)
    first, *rest = model.term_table().term
    reduced = model.without(X, y, terms=[first])
    assert set(reduced.term_table().term) == set(rest)
    assert reduced.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())
    assert model.without(X, y).predict_proba(X) == pytest.approx(model.predict_proba(X), abs=1e-6)
    with pytest.raises(ValueError, match="no terms"):
        model.without(X, y, terms=["age > 3"])


@pytest.mark.parametrize("classes", [2, 3])
def test_json_is_strict_and_predicts_the_same(mixed_table, method, classes):
    X, y = mixed_table(classes=classes)
    X["when"] = pd.to_datetime(X.age, unit="D")
    y = np.array(["low", "high", "top"])[y]
    model = HUGIMLClassifier(method=method, class_weight={"low": 2}).fit(X, y)
    text = model.to_json()
    json.loads(text, parse_constant=pytest.fail)
    for loaded in HUGIMLClassifier.from_json(text), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert np.array_equal(loaded.predict(X), model.predict(X))
        assert loaded.get_params() == model.get_params()
        assert loaded.to_json() == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("hugiml-classifier", "other", "not a HUGIMLClassifier"),
        ('"column": 0', '"column": 99', "damaged"),
        ('"intercept"', '"offset"', "damaged"),
    ],
)
def test_foreign_json_is_refused(mixed_table, old, new, message):
    text = HUGIMLClassifier().fit(*mixed_table()).to_json()
    with pytest.raises(ValueError, match=message):
        HUGIMLClassifier.from_json(text.replace(old, new))


def test_plots_show_the_model_and_keep_names_as_text(mixed_table):
    X, y = mixed_table()
    X = X.rename(columns={"age": r"$\oops{$"})
    model, figure = HUGIMLClassifier().fit(X, y), Figure()
    left, right = figure.subplots(2)
    model.plot_terms(top=4, ax=left)
    model.plot_contributions(X, row=5, top=2, ax=right)
    figure.draw_without_rendering()
    labels = [label.get_text().replace("\n", " ") for label in left.get_yticklabels()]
    assert labels == model.term_table().term[:4].tolist()
    total = sum(bar.get_width() for bar in right.patches)
    assert total == pytest.approx(model.decision_function(X)[5])
