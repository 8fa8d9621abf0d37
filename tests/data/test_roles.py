import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hugiml.data import Dataset, load_dataset
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles
from hugiml.data.splits import FoldSettings
from hugiml.nested_cv.planning import plan

ROWS = np.arange(60)


@pytest.fixture
def frame():
    """Every column shows the row that it belongs to. Row 3 has no target."""
    return pd.DataFrame(
        {
            "x": ROWS / 2,
            "w": ROWS + 1,
            "g": ROWS,
            "fold": ROWS % 3,
            "y": np.where(ROWS == 3, np.nan, ROWS / 4),
        }
    )


def test_the_list_of_roles_imports_no_library():
    script = "import sys, hugiml.data.roles; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("labels", "wanted", "positive"),
    [
        ([0, 1, 1], None, 1),
        ([-1, 1, 1], None, 1),
        ([2, 1, 1], None, 1),
        ([False, True, True], None, True),
        (["0", "1", "1"], None, "1"),
        (["FALSE", "TRUE", "TRUE"], None, "TRUE"),
        (["fraud", "legit", "legit"], None, "fraud"),
        ([2, 4, 4], None, 2),
        (["no", "yes"], None, "yes"),
        (["fraud", "legit", "legit"], "Legit", "legit"),
        ([0, 1], "0", 0),
        ([0, 1], 0, 0),
        ([2.0, 4.0, 4.0], "4.0", 4),
        ([False, True], "false", False),
        ([False, True], 0, False),
        ([0, 1], False, 0),
    ],
)
def test_the_positive_class(labels, wanted, positive):
    table = pd.DataFrame({"x": ROWS / 2, "y": labels * (60 // len(labels))})
    dataset = Dataset.from_frame(table, "y", positive=wanted)
    assert dataset.positive_class == positive
    assert dataset.positive_class in dataset.classes.tolist()


def test_a_positive_class_must_be_a_label_of_a_binary_task(frame, refused):
    binary = frame.assign(y=["ham", "spam"] * 30)
    refused("which holds 'ham' and 'spam'", Dataset.from_frame, binary, "y", positive="1")
    assert Dataset.from_frame(frame, "y", positive="1").positive_class is None
    assert load_dataset("IrisSetosa", Roles(positive="0")).positive_class == 0


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (ROWS - 1, "holds -1"),
        (ROWS * 0, "0 in every row"),
        ([1, None] * 30, "missing in"),
        ("heavy", "numbers"),
    ],
)
def test_bad_weights_are_refused(frame, refused, weights, words):
    refused(words, Dataset.from_frame, frame.assign(w=weights), "y", weight="w")


def test_a_fold_needs_two_classes_among_the_rows_with_weight(frame):
    table = frame.assign(y=ROWS % 2, w=(ROWS % 3 > 0) | (ROWS % 2 == 0))
    planned = plan(Dataset.from_frame(table, "y", weight="w", split="fold"), FoldSettings())
    assert "2 of 3 outer folds" in planned.notes[0]


def test_weights_and_splits_are_no_features_but_join_the_fingerprint(frame):
    table = frame.drop(columns="g")
    roles = [
        {"drop": ["w", "fold"]},
        {"drop": "w", "split": "fold"},
        {"drop": "fold", "weight": "w"},
        {"drop": "w", "weight": "fold"},
    ]
    datasets = [Dataset.from_frame(table, "y", **said) for said in roles]
    assert all(list(dataset.X) == ["x"] for dataset in datasets)
    assert len({dataset.fingerprint for dataset in datasets}) == 4


def test_everything_follows_the_rows_that_are_taken(frame):
    whole = Dataset.from_frame(frame, "y", weight="w", group="g", split="fold")
    part = whole.take(np.arange(50)[::-2])
    assert list(whole.positions) == [0, 1, 2, *range(4, 60)]
    for column in (part.X.x * 2, part.y * 4, part.weights - 1, part.groups):
        assert list(column) == list(part.positions)
    assert [set(part.positions[split.test] % 3) for split in part.splits] == [{0}, {1}, {2}]


@pytest.mark.parametrize("renumbered", [False, True])
@pytest.mark.parametrize("rows", [np.arange(30), np.arange(59)[::-1], np.arange(59) // 2])
def test_replacing_rows_works_unless_something_would_be_left_behind(
    frame, refused, rows, renumbered
):
    def subset(**roles):
        dataset = Dataset.from_frame(frame, "y", **roles)
        X, y = dataset.X.take(rows), dataset.y.take(rows)
        if renumbered:
            X, y = X.reset_index(drop=True), y.reset_index(drop=True)
        return replace(dataset, X=X, y=y)

    assert list(subset().positions) == list(range(len(rows)))
    for roles in ({"weight": "w"}, {"group": "g"}, {"time": "g"}, {"split": "fold"}):
        refused("dataset.take(rows)", subset, **roles)


def test_values_can_be_changed_and_rows_moved_together_with_their_weights(frame):
    dataset = Dataset.from_frame(frame, "y", weight="w")
    X, y, weights = dataset.X, dataset.y, dataset.weights
    for changes in ({"X": X * 2, "y": y + 1}, {"y": y[::-1]}, {"X": X[::-1]}, {"X": X[["g"]]}):
        assert list(replace(dataset, **changes).positions) == list(dataset.positions)
    moved = replace(dataset, X=X[::-1], y=y[::-1], weights=weights.to_numpy()[::-1])
    assert list(moved.weights - 1) == list(moved.X.g)


def test_a_manifest_gives_the_new_roles_and_a_suites_facts(frame, write, tmp_path):
    frame.assign(y=["a", "b"] * 30).to_csv(tmp_path / "t.csv", index=False)
    write(
        "file,target,weight,split,positive,duplicates,metric,task_id\n"
        "t.csv,y,w,fold,a,ignore,log_loss,31\n",
        "manifest.csv",
    )
    dataset = file_sources(tmp_path)["t"]()
    assert (dataset.weights.name, len(dataset.splits), dataset.positive_class) == ("w", 3, "a")
    assert (dataset.duplicates, dataset.metric, dataset.task_id) == ("ignore", "log_loss", 31)
    assert file_sources(tmp_path, Roles(positive="b"))["t"]().positive_class == "b"


def test_a_dataset_remembers_the_kinds_that_became_numbers(people):
    assert Dataset.from_frame(people, "label").given_kinds == {
        "joined": "date",
        "member": "boolean",
    }
