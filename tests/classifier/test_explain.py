import re

import numpy as np
import pandas as pd
import pytest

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
    table, shares = model.term_table()[:-1], model.contributions(new)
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


def test_ordered_levels_are_printed_by_name():
    rng, levels = np.random.default_rng(0), ["poor", "fair", "good", "fine", "best"]
    rank = rng.integers(0, 5, 600)
    X = pd.DataFrame({"quality": pd.Categorical.from_codes(rank, levels, ordered=True)})
    model = HUGIMLClassifier(penalty=1).fit(X, rank >= 2)
    assert model.term_table().term[0] in ("quality >= 'good'", "quality < 'good'")


def test_printed_counts_are_true_and_cost_their_conditions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (3000, 14))).add_prefix("bit")
    bits = X.to_numpy().T
    score = (bits[:4].sum(0) % 2) + 1 * (bits[4:9].sum(0) == 2) + (bits[9:].sum(0) >= 3)
    model = HUGIMLClassifier(penalty=2).fit(X, 3 * score + rng.logistic(size=3000) > 4)
    assert {text[:5] for text in model.term_table().term[:-1]} == {"an od", "exact", "at le"}
    assert model.inspection_units_ == 14
    assert_text_is_true(model, X, X)


@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_sum_to_the_log_odds(mixed_table, method, classes):
    X, y = mixed_table(classes=classes)
    model = HUGIMLClassifier(method=method).fit(X, y)
    shares = model.contributions(X)
    total = shares.sum(axis=1) if classes == 2 else shares.T.groupby("class").sum().T
    assert total.to_numpy() == pytest.approx(model.decision_function(X))
    intercepts = model.term_table().query("term == '(intercept)'")
    assert intercepts["class"].tolist() == ([1] if classes == 2 else [0, 1, 2])
    assert set(intercepts.weight) <= set(shares.iloc[0])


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
