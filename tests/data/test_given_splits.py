import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
)

from hugiml.automl import planning as automl
from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings, Splitter
from hugiml.nested_cv.planning import plan

ROWS = np.arange(120)


@pytest.fixture
def frame():
    cells = np.random.default_rng(0).normal(size=(120, 3))
    return pd.DataFrame({"a": cells[:, 0], "b": cells[:, 1], "y": cells.sum(axis=1)})


def planned(frame, **roles):
    return plan(Dataset.from_frame(frame, "y", **roles), FoldSettings())


def rows_tested(dataset):
    return [list(dataset.positions[split.test]) for split in dataset.splits]


@pytest.mark.parametrize(
    ("name", "marks", "tested"),
    [
        ("part", ["train", "train", "test"], [2]),
        ("part", ["Test ", "TRAIN", "Training set"], [0]),
        ("part", ["train", "valid", "hold-out"], [2]),
        ("part", ["train", "val", "train"], [1]),
        ("is_test", [0, 0, 1], [2]),
        ("isTrain", [True, False, True], [1]),
        ("fold", [3, 1, 2], [1, 2, 0]),
        ("fold", [-1.0, 0.0, 1.0], [1, 2]),
        ("fold", ["Fold10", "fold_2", "Fold 1"], [2, 1, 0]),
        ("fold", ["A", "B", "C"], [0, 1, 2]),
    ],
)
def test_a_column_is_read_as_people_write_it(frame, tmp_path, name, marks, tested):
    frame[name] = marks * 40
    frame.to_csv(tmp_path / "t.csv", index=False)
    for dataset in (
        Dataset.from_frame(frame, "y", split=name),
        Dataset.from_file(tmp_path / "t.csv", "y", split=name.upper()),
    ):
        assert rows_tested(dataset) == [list(ROWS[first::3]) for first in tested]
        assert all(len(split.train) == 80 for split in dataset.splits)
        assert list(dataset.X) == ["a", "b"]


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        (["train"] * 3, "holds only 'train'"),
        (["train", "test", None], "missing in 40"),
        (["train", "test", "tset"], "not clear which rows"),
        (["1", "2", "test"], "not clear which rows"),
        ([True, False, True], "not clear which rows"),
        ([0.5, 1, 2], "not clear which rows"),
    ],
)
def test_an_unclear_column_is_refused(frame, refused, marks, words):
    refused(words, Dataset.from_frame, frame.assign(part=marks * 40), "y", split="part")


def test_inner_folds_are_drawn_from_the_training_rows_in_the_splitters_order(frame):
    splitter, inner = ShuffleSplit(3, random_state=1), KFold(3, shuffle=True, random_state=42)
    folds = planned(frame, splits=splitter).folds
    for fold, (train, _) in zip(folds, splitter.split(frame), strict=True):
        expected = [train[fit].tolist() for fit, _ in inner.split(train)]
        assert [part.train.tolist() for part in fold.inner] == expected


def test_positions_count_the_rows_without_a_target(frame):
    frame = frame.assign(y=frame.y.mask(ROWS % 10 == 0)).set_axis(ROWS[::-1] * 2)
    expected = [[row for row in range(90, 120) if row % 10]]
    marks = np.where(ROWS < 90, -1, 0)
    for splits in ([(range(90), ROWS[90:])], [(ROWS < 90, ROWS >= 90)], PredefinedSplit(marks)):
        assert rows_tested(Dataset.from_frame(frame, "y", splits=splits)) == expected


@pytest.mark.parametrize(
    ("splits", "words"),
    [
        ([(ROWS[:70], ROWS[60:])], "overlap: 10 are in both"),
        ([(ROWS[:70], ROWS[70:] + 1)], "from 0 to 119"),
        ([(ROWS[:70], [-1])], "from 0 to 119"),
        ([(ROWS[:70], [])], "no test row"),
        ((ROWS[:70], ROWS[70:]), "splits=[(train, test)]"),
        ([], "no split is given"),
        (5, "such as KFold(5)"),
        (KFold, "such as KFold(5)"),
        ("fold", "split="),
        (GroupKFold(3), "group="),
        (KFold(500), "KFold cannot split it"),
        (ShuffleSplit(10**9), "more than 1,000 splits"),
        (PredefinedSplit([0, 1]), "lists 2 rows"),
        (LeaveOneOut(), "1 in a test part"),
    ],
)
def test_bad_splits_are_refused(frame, refused, splits, words):
    refused(words, planned, frame, splits=splits)


@pytest.mark.parametrize("role", ["group", "time"])
def test_splits_that_contradict_a_role_are_refused_under_both_protocols(frame, refused, role):
    dataset = Dataset.from_frame(frame.assign(c=ROWS % 7), "y", splits=KFold(3), **{role: "c"})
    refused(f"contradicts the {role} column 'c'", plan, dataset, FoldSettings())
    refused(f"contradicts the {role} column 'c'", automl.plan, dataset, 3, 0)


def test_an_unseeded_splitter_gives_the_same_splits_every_time(frame):
    splitter = KFold(3, shuffle=True)
    assert len({Dataset.from_frame(frame, "y", splits=splitter).fingerprint for _ in "ab"}) == 1
    assert splitter.random_state is None


def inner_parts(plan):
    holdouts = [plan.splitter.holdout(fold.outer.train) for fold in plan.folds]
    parts = [*plan.refit_folds(), *(part for fold in plan.folds for part in fold.inner)]
    return [*holdouts, *((part.train, part.test) for part in parts)]


def test_inner_splits_follow_a_time_series_splitter_without_a_time_column(frame):
    for train, test in inner_parts(planned(frame, splits=TimeSeriesSplit(3))):
        assert train.max() < test.min()


def test_inner_splits_follow_the_time_column_within_a_given_split(frame):
    days = np.random.default_rng(0).permutation(120) // 2
    frame = frame.assign(day=days, part=np.where(days < 45, "train", "test"))
    for train, test in inner_parts(planned(frame, time="day", split="part")):
        assert days[train].max() < days[test].min()


def test_inner_splits_keep_groups_whole_within_given_splits(frame):
    for train, test in inner_parts(
        planned(frame.assign(g=ROWS % 20), group="g", splits=GroupKFold(4))
    ):
        assert not set(train % 20) & set(test % 20)


def test_inner_splits_keep_the_draws_of_a_bootstrap_sample_together(frame):
    drawn = np.random.default_rng(0).integers(0, 120, 120)
    for train, test in inner_parts(planned(frame, splits=[(drawn, np.setdiff1d(ROWS, drawn))])):
        assert not set(train) & set(test)


def test_groups_that_recur_in_time_get_the_cause_and_the_ways_on(frame, refused):
    shops = Dataset.from_frame(frame.assign(g=ROWS % 8, t=ROWS // 8), "y", group="g", time="t")
    for words in ("groups of 'g' recur over the times of 't'", "only --bench-time"):
        refused(words, plan, shops, FoldSettings())
        refused(words, automl.plan, shops, 3, 0)
    brief = planned(frame.assign(g=ROWS // 7, t=ROWS), group="g", time="t")
    assert "of the earlier rows out of training" in brief.notes[0]


@pytest.mark.parametrize(
    ("roles", "kind", "sizes"),
    [
        ({}, "random", (96, 24)),
        ({"group": "c"}, "grouped", (96, 24)),
        ({"time": "c"}, "time", (60, 20)),
        ({"splits": [(ROWS[:100], ROWS[100:])]}, "given", (100, 20)),
    ],
)
def test_a_plan_tells_its_kind_and_sizes(frame, roles, kind, sizes):
    dataset = Dataset.from_frame(frame.assign(c=ROWS // 2), "y", **roles)
    folds, runs = plan(dataset, FoldSettings()), automl.plan(dataset, 2, 0)
    assert (folds.kind, folds.mean_train_rows, folds.mean_test_rows) == (kind, *sizes)
    assert (runs.kind, runs.mean_test_rows) == (kind, 20 if kind == "given" else 30)


def test_each_given_split_is_a_run_and_a_single_one_is_repeated(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    for splits, runs in ((list(KFold(4).split(frame)), 4), ([(ROWS[:90], ROWS[:89:-1])], 3)):
        run_plan = automl.plan(
            Dataset.from_file(tmp_path / "t.csv", "y", splits=iter(splits)), 3, 7
        )
        arrived = pickle.loads(pickle.dumps(run_plan.shipped)).unpack()()
        tests = [list(automl.split(arrived, 7 + run, run)[1]) for run in range(run_plan.n_folds)]
        assert tests == [list(test) for _, test in (splits * 3)[:runs]]


@pytest.mark.parametrize("roles", [{}, {"group": "c"}, {"time": "c"}])
def test_rows_held_out_for_early_stopping_leave_every_class_to_fit_on(frame, roles):
    labels = np.where(ROWS == 99, "once", np.array(["a", "b", "b"])[ROWS % 3])
    splitter = Splitter(Dataset.from_frame(frame.assign(y=labels, c=ROWS // 2), "y", **roles))
    for seed in range(12):
        fit, valid = splitter.holdout(ROWS[:100], seed=seed)
        assert sorted([*fit, *valid]) == list(range(100))
        assert (set(labels[fit]), set(labels[valid])) == ({"a", "b", "once"}, {"a", "b"})
        assert 6 <= len(valid) <= 12
    assert splitter.holdout(ROWS[:2]) is None
