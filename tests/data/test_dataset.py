import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.multiclass import type_of_target

from hugiml.data import Dataset, limits

NAN = np.nan


def converted(values):
    frame = pd.DataFrame({"x": values, "y": [0, 1, 0]})
    return Dataset.from_frame(frame, "y").X["x"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, False, True], [1, 0, 1]),
        ([True, None, False], [1, NAN, 0]),
        (pd.array([True, None, False], "boolean"), [1, NAN, 0]),
        (pd.array([1, None, 3], "Int64"), [1, NAN, 3]),
        (pd.array([1, 2, 3], "int64[pyarrow]"), [1, 2, 3]),
        (pd.array([1.5, None, 3], "double[pyarrow]"), [1.5, NAN, 3]),
        (pd.arrays.SparseArray([0.0, 2.0, 0.0]), [0, 2, 0]),
        (np.array([1, pd.NA, 2.5], object), [1, NAN, 2.5]),
        ([Decimal("1.5"), None, Decimal(2)], [1.5, NAN, 2]),
        ([None, None, None], [NAN, NAN, NAN]),
        (pd.to_datetime(["1970-01-02 12:00", None, "1969-12-31 00:00"]), [1.5, NAN, -1]),
        (pd.to_datetime(["1970-01-02 06:00+06:00"] * 3), [1, 1, 1]),
        ([dt.date(1970, 1, 3), None, dt.date(1970, 1, 1)], [2, NAN, 0]),
        (pd.array([dt.date(1970, 1, 3), None, None], "date32[pyarrow]"), [2, NAN, NAN]),
        (pd.period_range("1970-01", periods=3, freq="M"), [0, 31, 59]),
        (["1970-01-03", None, "1970-02-01"], [2, NAN, 31]),
        (pd.to_timedelta([6, None, 48], "h"), [0.25, NAN, 2]),
        ([dt.time(6), None, dt.time(12)], [0.25, NAN, 0.5]),
    ],
)
def test_quantities_become_plain_numbers(values, expected):
    column = converted(values)
    assert isinstance(column.dtype, np.dtype)
    assert column.dtype.kind in "if"
    np.testing.assert_array_equal(column, expected)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["b", None, "NA"], ["NA", "b"]),
        (pd.array(["b", None, "a"], "string[pyarrow]"), ["a", "b"]),
        (pd.Categorical(["b", None, "a"], ["z", "b", "a"]), ["a", "b"]),
        (pd.Categorical([2, None, 10]), ["10", "2"]),
        (["02", None, "2"], ["02", "2"]),
        ([1, None, "a"], ["1", "a"]),
    ],
)
def test_categories_are_the_sorted_values_and_nothing_else(values, levels):
    column = converted(values)
    assert list(column.cat.categories) == levels
    assert column.isna().tolist() == [False, True, False]
    assert not column.cat.ordered


@pytest.mark.parametrize(
    ("labels", "asked", "task"),
    [
        (["no", "yes"], None, "binary"),
        ([True, False], None, "binary"),
        ([-1.0, 1.0], None, "binary"),
        ([0.5, 1.5], None, "binary"),
        ([3, 5, 9], None, "multiclass"),
        (["a", "b", "c"], None, "multiclass"),
        ([0.5, 1.5, 2], None, "regression"),
        (list(range(26)), None, "multiclass"),
        (list(range(18, 66)), None, "regression"),
        (list(range(18, 66)), "multiclass", "multiclass"),
        ([3, 5, 9], "regression", "regression"),
        (["3", "5", "9"], "regression", "regression"),
    ],
)
def test_the_task_is_inferred_unless_given(labels, asked, task):
    frame = pd.DataFrame({"y": labels * 4}).assign(x=1)
    dataset = Dataset.from_frame(frame, "y", task=asked)
    assert dataset.task == task
    assert any(f"inferred as {task}" in note for note in dataset.notes) == (asked is None)
    if task == "regression":
        assert dataset.y.tolist() == [float(label) for label in labels * 4]
    else:
        assert type_of_target(dataset.y) == task
        assert dataset.y.tolist() in (labels * 4, [str(label) for label in labels * 4])


def test_rows_without_a_target_are_left_out_and_counted(people):
    people.loc[[0, 7], "label"] = None
    dataset = Dataset.from_frame(people.set_axis([5] * 60), "label", group="age", time="joined")
    rest = people.drop(index=[0, 7])
    assert "Rows without a target are left out: 2 of 60." in dataset.notes
    assert dataset.y.tolist() == rest["label"].tolist()
    assert dataset.groups.tolist() == rest["age"].tolist()
    assert list(dataset.X) == ["income", "city", "joined", "member"]
    assert dataset.times.rank().tolist() == rest["joined"].rank().tolist()
    for part in (dataset.X, dataset.y, dataset.groups, dataset.times):
        assert part.index.equals(pd.RangeIndex(58))


def test_a_dataset_shares_nothing_with_the_frame_it_came_from(people):
    before = people.copy()
    dataset = Dataset.from_frame(people, "label")
    pd.testing.assert_frame_equal(people, before)
    people.loc[0, "age"] = -1
    assert dataset.X["age"][0] == before["age"][0]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda t: t, {"target": "lable"}, "Did you mean 'label'?"),
        (lambda t: t, {"drop": "incme"}, "Did you mean 'income'?"),
        (lambda t: t, {"task": "binry"}, "Did you mean 'binary'?"),
        (lambda t: t, {"task": "regression"}, "regression needs numbers"),
        (lambda t: t, {"target": "city", "task": "binary"}, "has 4 classes"),
        (lambda t: t, {"group": "label"}, "cannot also be"),
        (lambda t: t, {"group": "city"}, "missing in 1 of the rows"),
        (lambda t: t, {"time": "city"}, "numbers or dates"),
        (lambda t: t.assign(label="yes"), {}, "only one class, 'yes'"),
        (lambda t: t.assign(label=None), {}, "has no values"),
        (lambda t: t.assign(label=[f"r{i}" for i in range(60)]), {}, "60 classes in 60 rows"),
        (lambda t: t.assign(age=np.inf), {}, "'age' holds inf"),
        (lambda t: t.assign(age=[[1]] * 60), {}, "neither numbers nor text"),
        (lambda t: t.rename(columns={"age": "city"}), {}, "two columns are named 'city'"),
        (lambda t: t[["label"]], {}, "no feature"),
        (lambda t: t[:0], {}, "no rows"),
        (lambda t: t.to_dict(), {}, "expected a pandas, Arrow or Polars table"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(people, refused, change, options, words):
    refused(words, Dataset.from_frame, change(people), **{"target": "label", **options})


def test_a_table_past_the_limits_is_refused(people, refused, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 359)
    refused("limit of 359 cells", Dataset.from_frame, people, "label")


def test_numbers_held_as_text_are_pointed_out(people):
    dataset = Dataset.from_frame(people.astype({"age": str}), "label")
    assert "count as categories (see --bench-as-numbers): 'age'." in " ".join(dataset.notes)


def test_the_fingerprint_follows_the_content_alone(people):
    def fingerprint(frame, **options):
        return Dataset.from_frame(frame, "label", **options).fingerprint

    retyped = people.astype({"age": "Float64", "city": "category", "label": "category"})
    assert fingerprint(retyped, name="other") == fingerprint(people)
    others = [
        fingerprint(people),
        fingerprint(people[::-1]),
        fingerprint(people.assign(income=people["income"] + 1e-9)),
        fingerprint(people.assign(label=people["label"].to_numpy()[::-1])),
        fingerprint(people, task="classification", time="joined"),
        fingerprint(people, drop="age"),
        fingerprint(people, group="age"),
    ]
    assert len(set(others)) == len(others)


def test_the_fingerprint_does_not_change_between_versions():
    # Stored baselines are compared through it.
    frame = pd.DataFrame({"x": [0.1, NAN], "c": ["é", None], "y": ["a", "b"]})
    frame["day"] = pd.to_datetime(["2024-01-31 01:02:03.456", None])
    assert Dataset.from_frame(frame, "y").fingerprint.startswith("845c75e113fece3c")


def test_importing_loads_no_heavy_library():
    script = "import sys, hugiml.data.audit, hugiml.data.sources; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "statsmodels", "scipy", "python_calamine", "chardet"} & set(loaded)


def test_free_text_is_noted_apart_from_names():
    names = [f"n{i}" for i in range(40)]
    frame = pd.DataFrame({"name": names, "story": [f"once upon {n}" for n in names]})
    free, distinct = Dataset.from_frame(frame.assign(y=[0, 1] * 20), "y", task="binary").notes
    assert free.startswith("Free text")
    assert (free.split(": ")[1], distinct.split(": ")[1]) == ("'story'.", "'name'.")
