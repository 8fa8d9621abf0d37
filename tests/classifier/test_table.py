from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hugiml.classifier import HUGIMLClassifier


def with_pyarrow(X):
    return X.astype({"colour": object}).convert_dtypes(dtype_backend="pyarrow")


STORAGE = {
    "nullable": lambda X: X.astype({"colour": object}).convert_dtypes(),
    "pyarrow": with_pyarrow,
    "object columns": lambda X: X.astype(object).where(X.notna(), None),
    "objects with NA": lambda X: X.convert_dtypes().astype(object),
    "decimals": lambda X: X.assign(dose=X.dose.map(Decimal)),
    "integer names": lambda X: X.set_axis(range(7, 0, -1), axis=1),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "infinity for missing": lambda X: X.fillna({"gappy": np.inf}),
    "dates": lambda X: X.assign(age=pd.to_datetime(X.age, unit="D")),
    "date objects": lambda X: X.assign(age=pd.to_datetime(X.age, unit="D").dt.date),
    "zoned": lambda X: X.assign(age=pd.to_datetime(X.age, unit="h", utc=True)),
    "durations": lambda X: X.assign(age=pd.to_timedelta(X.age, unit="s")),
}


@pytest.mark.parametrize("storage", STORAGE)
def test_storage_does_not_change_the_model(mixed_table, storage):
    (X, y), (new, _), store = mixed_table(rows=300), mixed_table(1, 50), STORAGE[storage]
    expected = HUGIMLClassifier().fit(X, y).predict_proba(new)
    model = HUGIMLClassifier().fit(store(X), y)
    assert model.predict_proba(store(new)) == pytest.approx(expected, abs=1e-6)
    assert model.predict_proba(store(new)[:1]) == pytest.approx(expected[:1], abs=1e-6)


def test_unseen_level_matches_no_level_and_is_not_missing(mixed_table, method):
    X, y = mixed_table()
    model = HUGIMLClassifier(method=method).fit(X, y)
    shares = model.contributions(X.assign(colour="violet")).filter(regex="colour (==|is missing)")
    assert shares.shape[1] > 0
    assert not shares.any(axis=None)


def test_id_column_is_ignored(method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": [f"u{i}" for i in range(50_000)], "x": rng.normal(size=50_000)})
    model = HUGIMLClassifier(method=method).fit(X, X.x + rng.logistic(size=50_000) > 0)
    assert set(model.term_table().term.str.contains("id")) == {False}


@pytest.mark.parametrize("cell", [1.0, np.nan, "a", None, pd.NaT])
def test_useless_columns_give_the_base_rate(method, cell):
    X, y = pd.DataFrame({"a": [cell] * 200}), np.arange(200) % 4 == 0
    model = HUGIMLClassifier(method=method).fit(X, y)
    assert model.term_table().term.tolist() == ["(intercept)"]
    assert model.predict_proba(X)[:, 1] == pytest.approx(0.25)


@pytest.mark.parametrize("column", ["dose", "constant"])
@pytest.mark.parametrize("cell", ["high", pd.Timestamp("2020-01-01")])
def test_text_in_a_numeric_column_is_refused_by_name(mixed_table, column, cell):
    X, y = mixed_table(rows=100)
    X["constant"] = 1.0
    with pytest.raises(ValueError, match=f"'{column}' held numbers"):
        HUGIMLClassifier().fit(X, y).predict(X.assign(**{column: cell}))


def test_numbers_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match=r"\['x1'\] hold numbers beyond"):
        HUGIMLClassifier().fit([[0, np.nan], [1, -1e300]], [0, 1])


def test_duplicate_column_names_are_refused(mixed_table):
    X, y = mixed_table(rows=60)
    with pytest.raises(ValueError, match=r"duplicate column names: \['age'\]"):
        HUGIMLClassifier().fit(X.rename(columns={"dose": "age"}), y)


def test_levels_that_come_back_as_numbers_are_recognised():
    X = pd.DataFrame({"children": ["1", "2", "3+"] * 50})
    model = HUGIMLClassifier().fit(X, X.children == "2")
    assert model.predict(pd.DataFrame({"children": [1, 2]})).tolist() == [False, True]


def test_arrow_tables_keep_their_names(mixed_table):
    X, y = mixed_table(rows=100)
    table = pa.Table.from_pandas(X)
    with pytest.raises(ValueError, match="same order"):
        HUGIMLClassifier().fit(table, y).predict(table.select(table.column_names[::-1]))


def test_a_blank_that_training_never_saw_scores_as_the_median(fitted, mixed_table):
    X = mixed_table()[0]
    median = X.age.quantile(0.5, interpolation="lower")
    for model in fitted, fitted.scorecard(), HUGIMLClassifier.from_json(fitted.to_json()):
        blank, usual = (model.predict_proba(X.assign(age=age)) for age in (np.nan, median))
        assert np.array_equal(blank, usual)


def test_the_users_table_is_left_alone():
    X = np.array([[np.inf, 1.0, 2.0, 3.0] * 10]).T
    HUGIMLClassifier().fit(X, [0, 0, 1, 1] * 10).predict(X)
    assert np.isinf(X).sum() == 10
