import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_diabetes, load_iris

from hugiml.columns import read_target
from hugiml.errors import InputError

random = np.random.default_rng(0)
TARGETS = {
    "iris": (load_iris().target, "multiclass"),
    "26 codes": (np.tile(np.arange(26), 20), "multiclass"),
    "uneven codes from 1": (np.repeat(np.arange(1.0, 41), np.arange(5, 205, 5)), "multiclass"),
    "two fractions": (np.tile([0.5, 1.5], 20), "binary"),
    "Booleans": (np.tile([True, False], 20), "binary"),
    "words": (np.tile(["a", "b", "c"], 20), "multiclass"),
    "three fractions": (np.tile([0.5, 1.5, 2.5], 20), "regression"),
    "diabetes": (load_diabetes().target, "regression"),
    "counts": (random.geometric(0.15, 5000) - 1, "regression"),
    "ages": (random.integers(18, 66, 2000), "regression"),
    "percentages": (random.integers(0, 101, 5000), "regression"),
    "few rows": (np.arange(10), "regression"),
}
FORMS = [np.array, list, pa.array, pd.Series, pd.array, lambda y: pd.Series(y, dtype=object)]


@pytest.mark.parametrize("name", TARGETS)
def test_the_task_is_inferred_alike_from_every_form(name):
    y, task = TARGETS[name]
    for form in FORMS:
        target = read_target(form(y))
        assert target.task == task
        assert (target.y if task == "regression" else target.classes[target.y]).tolist() == list(y)


def test_a_polars_series_and_a_one_column_table_are_targets():
    polars = pytest.importorskip("polars")
    y = polars.Series("y", ["b", "a", "b"], polars.Categorical)
    assert read_target(y).y.tolist() == [1, 0, 1]
    with pytest.warns(UserWarning, match="column-vector"):
        assert read_target(y.to_frame()).classes.tolist() == ["a", "b"]


def test_only_a_close_call_leaves_a_doubt():
    doubted = [name for name, (y, _) in TARGETS.items() if read_target(y).doubt]
    assert doubted == ["26 codes", "uneven codes from 1", "ages"]
    assert not read_target(TARGETS["ages"][0], "multiclass").doubt


def test_a_declared_category_is_classes():
    assert read_target(pd.Categorical(TARGETS["ages"][0])).task == "multiclass"


@pytest.mark.parametrize(
    ("y", "task", "cause"),
    [
        (None, None, "y is None"),
        ([1, None], None, "missing values"),
        ([1, np.inf], "regression", "infinity"),
        ([1, "a"], None, "mixes text"),
        (["1", "a"], "regression", "holds 'a'"),
        (["a", "a"], None, "only one class"),
        ([0, 1, 2, 2], "binary", "not binary"),
        (np.tile(np.arange(30) / 7, 5), "classification", "continuous"),
        (list("abc"), None, "must recur"),
        (np.eye(3), None, "one column"),
        ([0, 1], "binery", "Did you mean 'binary'"),
    ],
)
def test_an_unusable_target_is_refused_with_its_cause(y, task, cause):
    with pytest.raises(InputError, match=cause):
        read_target(y, task)


def test_a_stated_multiclass_task_may_have_many_rare_classes():
    y = np.arange(60) % 39
    assert len(read_target(y, "multiclass").classes) == 39
    with pytest.raises(InputError, match="continuous"):
        read_target(y, "classification")
