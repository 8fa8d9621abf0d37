import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from hugiml.data import Dataset, load_dataset
from hugiml.data.audit import audit, twins
from hugiml.data.manifest import file_sources
from hugiml.errors import InputError

ROWS = np.arange(300)
NOISE = np.random.default_rng(0).normal(size=300)
SHUFFLE = np.random.default_rng(1).permutation(300)
CLASSES = ROWS // 100
BINARY = (ROWS >= 200).astype(int)
AMOUNTS = np.exp(np.random.default_rng(2).normal(size=300))
WORDS = np.random.default_rng(3).choice(list("abcdefgh"), (300, 8))
SENTENCES = [" ".join([["Bad", "Good"][y], *words]) for y, words in zip(BINARY, WORDS, strict=True)]


def table(x, y, **options):
    return Dataset.from_frame(
        pd.DataFrame({"x": x, "noise": NOISE[SHUFFLE], "y": y}), "y", **options
    )


LEAKS = {
    "row number": (ROWS, BINARY),
    "row number of shuffled rows": (SHUFFLE, CLASSES[SHUFFLE]),
    "id with gaps": (np.cumsum(SHUFFLE + 1), CLASSES),
    "id in a range for each class": ((ROWS + 10**6 * BINARY)[SHUFFLE], BINARY[SHUFFLE]),
    "text id": ([f"case{i}" for i in ROWS], BINARY),
    "id of several words": ([f"case no. {i} of the study" for i in ROWS], BINARY),
    "row number of sorted amounts": (ROWS, np.sort(AMOUNTS)),
    "copy": (BINARY, BINARY),
    "recoded copy": (np.array([7.5, -1, 3])[CLASSES], CLASSES),
    "copy in words": (np.array(["c", "a", "b"])[CLASSES], CLASSES),
    "copy with a slip": (np.where(ROWS == 5, 1, BINARY), BINARY),
    "copy with gaps": (np.where(ROWS % 5, BINARY, np.nan), BINARY),
    "copy with a trace of noise": (BINARY + NOISE / 100, BINARY),
    "finer classes": ([f"kind{i}" for i in ROWS // 20], CLASSES),
    "filled for one class only": (np.where(BINARY, NOISE, np.nan), BINARY),
    "other units": (32 - 1.8 * AMOUNTS, AMOUNTS),
    "logarithm": (np.log(AMOUNTS), AMOUNTS),
    "rounded": (AMOUNTS.round(1), AMOUNTS),
}

HONEST = {
    "harmless id": (ROWS, BINARY[SHUFFLE]),
    "harmless text id": ([f"case{i}" for i in ROWS], CLASSES[SHUFFLE]),
    "sentences whose first word tells": (SENTENCES, BINARY),
    "harmless id in regression": (ROWS, AMOUNTS),
    "measurement that separates": (NOISE, NOISE > 0),
    "whole-number measurement that separates": ((NOISE * 1e7).round(), NOISE > 0),
    "measurement that the rows are sorted by": ((np.sort(AMOUNTS) * 1e7).round(), BINARY),
    "flag that is right in 95% of rows": (np.where(ROWS % 20, BINARY, 1 - BINARY), BINARY),
    "flag for one class of three": (CLASSES == 2, CLASSES),
    "constant beside a rare class": (np.ones(300), ROWS < 3),
    "one level beside a rare class": (["a"] * 300, ROWS < 3),
    "close predictor": (AMOUNTS + NOISE / 10, AMOUNTS),
    "shared outlier": (np.where(ROWS, NOISE, 1e6), np.where(ROWS, AMOUNTS, 1e6)),
    "empty": (np.full(300, np.nan), BINARY),
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_stopped_unless_dropped_or_kept(case, refused):
    refused("--bench-drop 'x', or use --bench-keep 'x'", audit, table(*LEAKS[case]))
    audit(table(*LEAKS[case], drop="x"))
    audit(table(*LEAKS[case], keep="x"))


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_feature_passes(case):
    assert audit(table(*HONEST[case])) is None


def test_petal_length_passes_although_it_separates_setosa():
    iris = load_iris(as_frame=True).frame
    for frame in (iris, iris.assign(target=iris["target"] == 0), iris[:100]):
        assert audit(Dataset.from_frame(frame, "target")) is None


def test_a_counter_passes_where_the_splits_follow_it():
    assert audit(table(ROWS, BINARY, time="x")) is None


def test_ids_of_small_random_tables_are_not_blamed_by_chance():
    rng = np.random.default_rng(0)
    for rows in [12, 20, 40] * 30:
        frame = pd.DataFrame({"id": range(rows), "y": rng.permutation(rows) % 2})
        assert audit(Dataset.from_frame(frame, "y")) is None


def test_among_the_real_files_only_two_ids_are_stopped(shared):
    stopped = []
    for load in file_sources(shared / "data").values():
        try:
            audit(load())
        except InputError as error:
            stopped.append(str(error).split(" is ")[0])
    # Splice's names spell out the class, as in ATRINS-DONOR-521.
    assert stopped == ["MagicTelescope: column 'ID'", "splice: column 'Instance_name'"]


def test_a_table_is_its_own_twin_in_any_order_and_under_any_names(people):
    moved = people.iloc[::-1, ::-1].rename(columns={"age": "years"}).astype({"years": float})
    datasets = [
        Dataset.from_frame(people, "label", "first"),
        Dataset.from_frame(people[1:], "label", "shorter"),
        Dataset.from_frame(people, "member", "other target"),
        Dataset.from_frame(moved, "label", "second"),
        load_dataset("IrisSetosa"),
        load_dataset("IrisVirginica"),
    ]
    [sentence] = twins(datasets)
    assert sentence.startswith("first and second hold the same table")
