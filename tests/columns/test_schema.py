import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from hugiml.columns import MISSING, UNSEEN, Column, Schema, as_frame, kind_of
from hugiml.errors import InputError

GRADES = ["poor", "fair", "good"]


def mixed_table():
    return pd.DataFrame(
        {
            "number": [1.5, None, 3.0],
            "boolean": [True, False, True],
            "date": pd.to_datetime(["1970-01-02", None, "1970-01-04"]),
            "duration": pd.to_timedelta(["12h", "1D", None]),
            "ordered": pd.Categorical(["good", "poor", None], GRADES, ordered=True),
            "category": ["b", None, "a"],
        }
    )


def as_polars(frame):
    polars = pytest.importorskip("polars")
    return polars.from_pandas(frame).with_columns(polars.col("ordered").cast(polars.Enum(GRADES)))


def arrow_backed(frame):
    return pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)


FORMS = [pd.DataFrame, pd.DataFrame.convert_dtypes, pa.table, arrow_backed, as_polars]


@pytest.mark.parametrize("then", FORMS)
@pytest.mark.parametrize("now", [*FORMS, lambda frame: frame.astype(object)])
def test_every_library_gives_the_same_kinds_and_values_in_any_order(then, now):
    table = mixed_table()
    schema = Schema.learn(then(table))
    assert [column.kind for column in schema.columns] == list(table)
    later = schema.align(now(table.iloc[:, ::-1].assign(further=1)))
    expected = [[1.5, 1, 1, 0.5, 2], [np.nan, 0, np.nan, 1, 0], [3, 1, 3, np.nan, np.nan]]
    np.testing.assert_array_equal(schema.numbers(later, range(5)), expected)
    assert schema.columns[5].codes(later["category"]).tolist() == [1, MISSING, 0]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1, 2.5, None, pd.NA], "number"),
        ([Decimal("1.5"), 2, True], "number"),
        ([None, None], "number"),
        ([True, None], "boolean"),
        (["1", "2"], "category"),
        ([1, "x"], "category"),
        ([dt.date(2024, 1, 31), pd.Timestamp("2024-02-01"), None], "date"),
        (["2024-01-31", "2024-02-01T10:00"], "date"),
        (["2024-01-31", "2024-77-01"], "category"),
        ([dt.time(13, 45)], "duration"),
        ([f"note number {i}" for i in range(30)], "text"),
        ([f"id{i}" for i in range(30)], "category"),
    ],
)
def test_an_object_column_has_the_kind_of_its_cells(cells, kind):
    column = pd.Series(cells, dtype=object)
    assert kind_of(column) == kind
    if kind not in ("category", "text"):
        assert np.isnan(Column.learn(column).numbers(column)).tolist() == column.isna().tolist()


@pytest.mark.parametrize(
    ("then", "now", "codes"),
    [
        (["1", "2", "3+"], [2, 1, 7], [1, 0, UNSEEN]),
        (["1", "2", "3+"], [2.0, None], [1, MISSING]),
        (["1", "2", "3+"], pd.Categorical([2, 1]), [1, 0]),
        (["007", "010", "x"], [10, 7], [1, 0]),
        (["0.1", "0.50", "x"], np.float32([0.5, 0.1]), [1, 0]),
        (["FALSE", "TRUE", "maybe"], [True, False], [1, 0]),
        (["2024-01-31", "never"], pd.to_datetime(["2024-01-31"]), [0]),
        (pd.Categorical([1, 2]), ["2", "1.0", "x"], [1, 0, UNSEEN]),
        ([1, "1", "1.0", "x"], [1, "1.0"], [0, 1]),
        ([False, True], ["true", "False"], [1, 0]),
        (["1_2", "3"], [12], [UNSEEN]),
        (pd.Categorical([9], [9, "10+"], ordered=True), ["10+", "9"], [1, 0]),
        (["01", "x"], ["1"], [UNSEEN]),
        (["a", "b"], [np.nan], [MISSING]),
    ],
)
def test_a_level_is_found_whatever_type_it_arrives_in(then, now, codes):
    assert Column.learn(pd.Series(then)).codes(pd.Series(now)).tolist() == codes


DATES = pd.to_datetime(["2024-01-31"])


@pytest.mark.parametrize(
    ("then", "now", "cause"),
    [
        (["01", "1"], [1], "could be the level '01' or '1'"),
        (["red", "green"], [0, 1], "nothing like its levels"),
        (pd.Categorical([1, 2]), ["red"], "nothing like its levels"),
        (["100000000000000000000", "x"], [1e20], "lost digits"),
        ([1.5], ["tall"], "tall"),
        ([1.5], DATES, "it holds dates"),
        ([True], [2], "it holds 2"),
        (DATES, [19753], "it holds numbers"),
        (DATES, ["01/02/2024"], "not written like"),
        (DATES, DATES.tz_localize("Asia/Tokyo"), "gained a time zone"),
        (DATES - DATES, ["5"], "without a unit"),
    ],
)
def test_a_change_that_cannot_be_read_is_refused_with_its_cause(then, now, cause):
    column = Column.learn(pd.Series(then, name="c"))
    read = column.codes if column.kind == "category" else column.numbers
    with pytest.raises(InputError, match=f"column 'c' held .* in training.*{cause}"):
        read(pd.Series(now))


def test_a_table_reads_the_same_after_a_trip_through_csv():
    table = mixed_table()
    schema = Schema.learn(table)
    later = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    np.testing.assert_array_equal(schema.numbers(later, range(5)), schema.numbers(table, range(5)))


def test_a_column_that_was_empty_may_hold_anything_later():
    schema = Schema.learn(pd.DataFrame({"remark": [np.nan, np.nan]}))
    assert np.isnan(schema.numbers(pd.DataFrame({"remark": ["late"]}), [0])).all()


def test_columns_are_found_by_name_and_else_by_position():
    named = pd.DataFrame([[1, 2]], columns=["a", "b"])
    numbered = pd.DataFrame([[1, 2]], columns=[1, 0])
    for then, now in [
        (named, [[1, 2]]),
        ([[1, 2]], named),
        (numbered, np.array([[1, 2]])),
        (numbered, numbered[[0, 1]]),
        ([[1, 2]], pd.DataFrame([[2, 1]], columns=[1, 0])),
        (named, named[["b", "a"]].to_records(index=False)),
    ]:
        assert Schema.learn(then).align(now).to_numpy().tolist() == [[1, 2]]
    with pytest.raises(InputError, match="yet now missing:\n- b"):
        Schema.learn(named).align(named.rename(columns={"b": "c"}))
    with pytest.raises(InputError, match="same order"):
        Schema.learn(named).align(named[["b", "a"]], exact=True)
    with pytest.raises(InputError, match="X has 3 features, but it is expecting 2"):
        Schema.learn([[1, 2]]).align(pd.DataFrame([[1, 2, 3]]), "it")


@pytest.mark.parametrize(
    "cells",
    [
        1_700_000_000 + np.arange(500),
        10**18 + np.arange(500),
        np.uint64(2**63) + np.arange(500, dtype=np.uint64),
        pd.array(10**18 + np.arange(500), "Int64"),
        np.append(np.zeros(1), 1e12 + np.arange(500)),
        pd.date_range("2024-01-31", periods=500, freq="s"),
        np.arange(1, 500) * 1e200,
        np.arange(1, 500) * 1e-200,
    ],
)
def test_float32_keeps_the_order_of_large_numbers(cells):
    table = pd.DataFrame({"x": cells})
    values = Schema.learn(table, float32=True).numbers(table, [0]).astype(np.float32)
    assert (np.diff(values[:, 0]) > 0).all()


def test_numbers_that_float32_holds_well_stay_as_they_are():
    random = np.random.default_rng(0)
    table = np.c_[random.normal(100, 5, 5000), random.integers(2001, 2005, 5000), np.ones(5000)]
    schema = Schema.learn(table, float32=True)
    np.testing.assert_array_equal(schema.numbers(as_frame(table), range(3)), table)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (sparse.eye(3), "sparse"),
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        ([[1, 2], [3]], "rows of one length"),
        (np.empty((3, 0)), "0 feature"),
        ("t.csv", "not str"),
        (np.array([[1j]]), "Complex data"),
        (pd.DataFrame({"a": [[1], 2]}), "not a list"),
        (pa.table([[1], [2]], ["a", "a"]), "duplicate column names"),
    ],
)
def test_what_is_no_table_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        Schema.learn(table)


def test_an_aligned_array_can_be_aligned_again():
    schema = Schema.learn(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    again = schema.align(schema.align(np.array([[5, 6]])))
    assert again.to_dict("list") == {"a": [5], "b": [6]}
