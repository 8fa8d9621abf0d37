import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from hugiml.data import load_dataset
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv.steps import plan


def assert_splits(planned, y, outer, inner):
    expected = list(outer.split(y, y))
    for fold, (train, test) in zip(planned.folds, expected, strict=True):
        assert (list(fold.outer.train), list(fold.outer.test)) == (list(train), list(test))
        for ours, (fit, valid) in zip(fold.inner, inner.split(train, y[train]), strict=True):
            assert (list(ours.train), list(ours.test)) == (list(train[fit]), list(train[valid]))


def partitions(planned):
    for fold in planned.folds:
        for inner in fold.inner:
            assert {*inner.train, *inner.test} <= set(fold.outer.train)
        yield from (fold.outer, *fold.inner)


@pytest.mark.parametrize("name", ["LongleyHighEmployment", "StacklossHigh", "IrisSetosa"])
def test_the_defaults_are_the_published_splits(name):
    dataset = load_dataset(name)
    planned = plan(dataset, FoldSettings())
    outer, inner = (StratifiedKFold(k, shuffle=True, random_state=42) for k in (5, 3))
    assert_splits(planned, dataset.y.to_numpy(), outer, inner)
    assert (planned.n_folds, planned.n_inner, planned.notes) == (5, 3, ())


def test_repeats_and_seeds_are_scikit_learns(table):
    dataset = table("multiclass")
    outer = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=7)
    inner = StratifiedKFold(2, shuffle=True, random_state=7)
    assert_splits(plan(dataset, FoldSettings(4, 2, 3, 7)), dataset.y.to_numpy(), outer, inner)


def test_regression_is_not_stratified(table):
    dataset = table("regression")
    outer, inner = (KFold(k, shuffle=True, random_state=42) for k in (5, 3))
    assert_splits(plan(dataset, FoldSettings()), dataset.y.to_numpy(), outer, inner)


def test_distinct_times_give_time_series_splits_once(table):
    dataset = table("regression", times=range(90))
    planned = plan(dataset, FoldSettings(repeats=3))
    assert_splits(planned, dataset.y.to_numpy(), TimeSeriesSplit(5), TimeSeriesSplit(3))
    assert "not repeated" in planned.notes[0]


@pytest.mark.parametrize("distinct", [6, 9, 40])
def test_training_rows_are_strictly_earlier(table, distinct):
    times = np.random.default_rng(distinct).integers(0, distinct, 300)
    for part in partitions(plan(table(rows=300, times=times), FoldSettings())):
        assert times[part.train].max() < times[part.test].min()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("count", [5, 30, 1500])
def test_groups_stay_whole_and_each_row_is_tested_once(table, task, count):
    groups = np.random.default_rng(1).integers(0, count, 4000)
    planned = plan(table(task, 4000, groups=groups.astype(str)), FoldSettings())
    for part in partitions(planned):
        assert not set(groups[part.train]) & set(groups[part.test])
    assert sorted(np.concatenate([fold.outer.test for fold in planned.folds])) == list(range(4000))
    assert (planned.n_inner, planned.notes) == (3, ())


@pytest.mark.parametrize("count", [50, 1500])
def test_groups_of_a_rare_class_are_spread_over_the_folds(table, count):
    groups = np.arange(count).repeat(2)
    planned = plan(table(labels=groups < 5, groups=groups), FoldSettings())
    assert [(groups[fold.outer.test] < 5).sum() for fold in planned.folds] == [2] * 5


def test_groups_and_times_both_hold(table):
    times = np.arange(200)
    groups = times // 7
    for part in partitions(plan(table(rows=200, groups=groups, times=times), FoldSettings())):
        assert groups[part.train].max() < groups[part.test].min()


@pytest.mark.parametrize("rare", [1, 2])
def test_a_rare_third_class_is_noted_and_costs_no_fold(table, rare):
    planned = plan(
        table("multiclass", labels=["a"] * 50 + ["b"] * 50 + ["c"] * rare), FoldSettings()
    )
    assert [len(fold.inner) for fold in planned.folds] == [3] * 5
    assert f"'c' ({rare})" in planned.notes[0]


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"labels": [0] * 50 + [1] * 3}, "3 of 5 outer folds and 6 of their 9"),
        ({"labels": [0, 1] * 50 + [0] * 20, "times": range(120)}, "4 of 5 outer folds"),
        ({"labels": [0, 1] * 40 + [0] * 20, "groups": np.arange(100) // 20}, "4 of 5 outer folds"),
    ],
)
def test_a_split_with_one_class_is_left_out_and_noted(table, fields, kept):
    planned = plan(table(**fields), FoldSettings())
    assert kept in planned.notes[-1]
    for part in partitions(planned):
        assert set(planned.y[part.train]) == set(planned.y[part.test]) == {0, 1}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"labels": ["no"] * 50 + ["yes"] * 2}, "2 of class 'yes'"),
        ({"labels": [0, 1]}, "2 rows"),
        ({"groups": [0, 1] * 45}, "2 groups"),
        ({"times": [2020] * 90}, "1 distinct times"),
        ({"task": "regression", "rows": 5}, "5 rows"),
    ],
)
def test_a_table_that_cannot_be_split_is_refused_with_the_cause(table, fields, cause):
    with pytest.raises(InputError, match=f"table cannot be split.*{cause}"):
        plan(table(**fields), FoldSettings())


@pytest.mark.parametrize(
    "settings",
    [{"outer": 1}, {"inner": 2.5}, {"repeats": 0}, {"seed": -1}, {"outer": 100, "repeats": 100}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        FoldSettings(**settings)


def test_the_hash_follows_the_row_assignments_alone(table):
    dataset = table()
    original = plan(dataset, FoldSettings())
    assert pickle.loads(pickle.dumps(original)).folds_hash == original.folds_hash
    assert (
        plan(replace(dataset, X=dataset.X[["noise"]]), FoldSettings()).folds_hash
        == original.folds_hash
    )
    others = [
        FoldSettings(),
        FoldSettings(inner=4),
        FoldSettings(outer=4),
        FoldSettings(seed=1),
        FoldSettings(repeats=2),
    ]
    assert len({plan(dataset, folds).folds_hash for folds in others}) == len(others)
