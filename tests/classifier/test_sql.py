import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from hugiml import HUGIMLClassifier, HUGIMLRegressor

NAMES = {
    "age": 'a"ge"; --',
    "dose": "select",
    "gappy": "x0",
    "colour": "größe 'é'",
    "smoker": "base",
}
LEVELS = {"red": "it's", "green": "'); DROP TABLE t; --", "blue": "IT'S\\"}
TABLE = 'my "table"'


@pytest.fixture(params=["sqlite", "duckdb"])
def database(request):
    """Runs a statement on a frame."""

    def run(statement, frame):
        if request.param == "sqlite":
            with closing(sqlite3.connect(":memory:")) as connection:
                frame.to_sql("loaded", connection, index=False)
                connection.execute('ALTER TABLE loaded RENAME TO "my ""table"""')
                return pd.read_sql(statement, connection)
        with pytest.importorskip("duckdb").connect(config={"threads": 1}) as connection:
            connection.register("loaded", frame)
            connection.execute('CREATE TABLE "my ""table""" AS FROM loaded')
            return connection.execute(statement).df()

    run.dialect = request.param
    return run


@pytest.fixture(scope="module")
def awkward(mixed_table):
    def make(seed, classes):
        X, y = mixed_table(seed, 300, classes)
        X["colour"] = X.colour.astype(object).map(LEVELS)
        X["rank"] = pd.Categorical.from_codes(
            np.minimum(y + X.smoker, 2), ["lo", "mid", "hi"], ordered=True
        )
        X["rank"] = X["rank"].where(X.noise > 0.5)
        if seed:
            X["rank"] = X["rank"].astype(object)
            X.loc[:20, ["colour", "rank"]] = "unseen"
            X.loc[20:40, "dose"], X.loc[40:50, "gappy"], X.loc[50:55, "noise"] = (
                np.nan,
                np.inf,
                -1e12,
            )
            X.loc[55:60, "age"] = 10**12
        return X.rename(columns=NAMES), y

    return make


@pytest.mark.parametrize(
    ("levels", "later"),
    [
        (["a", " a", "b ", "c"], ["a", " a", "a ", "b", "  b", " c ", "d"]),
        (np.float32([0.1, 0.2, 0.3, 0.5]), np.float32([0.1, 0.2, 0.3, 0.5, 0.7])),
    ],
)
def test_levels_are_found_as_predict_finds_them(database, levels, later):
    X, new = pd.DataFrame({"x": pd.Categorical(np.tile(levels, 30))}), pd.DataFrame({"x": later})
    model = HUGIMLRegressor().fit(X, np.tile([1.0, 5, 2, 9], 30))
    assert database(model.to_sql(TABLE), new).prediction.to_numpy() == pytest.approx(
        model.predict(new)
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_and_classes_equal_predict(database, awkward, method, classes):
    (X, y), (new, _) = awkward(0, classes), awkward(1, classes)
    labels = np.array(["it's", 'a "b"', "c"])[y]
    model = HUGIMLClassifier(method=method, penalty=0.2, top_k=30).fit(X, labels)
    found = database(model.to_sql(TABLE, keep=["s0"]), new.assign(s0=range(300)))
    assert found.columns.tolist() == ["s0", "prediction", *(f"p_{c}" for c in model.classes_)]
    assert found.s0.tolist() == list(range(300))
    assert found.iloc[:, 2:].to_numpy(float) == pytest.approx(model.predict_proba(new), abs=1e-9)
    assert found.prediction.tolist() == model.predict(new).tolist()


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_regression_with_an_offset_equals_predict(database, awkward, loss):
    (X, y), (new, _) = awkward(0, 6), awkward(1, 6)
    offset, new = np.linspace(-1, 1, 300), new.drop(range(50, 61))
    model = HUGIMLRegressor(loss=loss).fit(X, y, offset=offset)
    found = database(model.to_sql(TABLE, offset="o"), new.assign(o=offset[:289]))
    assert found.prediction.to_numpy() == pytest.approx(model.predict(new, offset[:289]))
    with pytest.raises(ValueError, match="offset"):
        model.to_sql(TABLE)


def test_counts_equal_predict(database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (3000, 14))).add_prefix("bit")
    bits = X.to_numpy().T
    y = (bits[:4].sum(0) % 2) + 1 * (bits[4:9].sum(0) == 2) + (bits[9:].sum(0) >= 3)
    model = HUGIMLRegressor(penalty=2).fit(X, y + rng.normal(0, 0.5, 3000))
    assert {"an od", "exact", "at le"} <= {text[:5] for text in model.term_table().term}
    assert database(model.to_sql(TABLE), X).prediction.to_numpy() == pytest.approx(model.predict(X))


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_dates_are_read_to_the_microsecond(database, zone):
    steps = np.arange(400)
    when = pd.to_datetime(1_600_000_000_999_900 + steps, unit="us").tz_localize(zone)
    X = pd.DataFrame({"when": when.where(steps % 10 > 0)})
    model = HUGIMLRegressor().fit(X, steps + 300 * (steps > 200))
    found = database(model.to_sql(TABLE, dialect=database.dialect), X)
    assert found.prediction.to_numpy() == pytest.approx(model.predict(X))
    with pytest.raises(ValueError, match="dialect"):
        model.to_sql(TABLE)


@pytest.mark.parametrize("blank", ["", "NA"])
def test_an_empty_cell_imported_into_sqlite_is_missing(fitted, mixed_table, blank):
    X = mixed_table(1, 50)[0]
    X.loc[:4, "age"] = 0
    with closing(sqlite3.connect(":memory:")) as connection:
        X.astype({"age": str}).assign(gappy=X.gappy.astype(object).fillna(blank)).to_sql(
            "t", connection
        )
        found = pd.read_sql(fitted.to_sql("t"), connection)
    assert found.p_1.to_numpy() == pytest.approx(fitted.predict_proba(X)[:, 1])


def test_a_model_without_terms_can_be_read_in_every_way(database):
    X = pd.DataFrame({"constant": np.ones(40)})
    model = HUGIMLClassifier().fit(X, np.arange(40) < 10)
    assert database(model.to_sql(TABLE), X).p_True.to_numpy() == pytest.approx(0.25)
    assert model.reasons(X).empty
    assert model.weight_intervals().empty
    assert model.scorecard().predict_proba(X)[:, 1] == pytest.approx(0.25, abs=0.01)


def test_an_absent_column_is_an_error_and_not_a_string(database, fitted, mixed_table):
    with pytest.raises(Exception, match="dose"):
        database(fitted.to_sql(TABLE), mixed_table()[0].drop(columns="dose"))
