from dataclasses import replace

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
GAPPED = np.sort(np.random.default_rng(4).choice(10**5, 300, replace=False)) + 10**5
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
    "id of which 2% repeat": ((ROWS - (ROWS % 50 == 1))[SHUFFLE], BINARY[SHUFFLE]),
    "id of which 2% are blank": (np.where(ROWS % 50, ROWS, np.nan)[SHUFFLE], BINARY[SHUFFLE]),
    "shuffled id with gaps": (GAPPED[SHUFFLE], BINARY[SHUFFLE]),
    "shuffled id with gaps and ranges": ((GAPPED + 10**7 * BINARY)[SHUFFLE], BINARY[SHUFFLE]),
    "shuffled id with gaps, of amounts": (GAPPED[SHUFFLE], np.sort(AMOUNTS + NOISE)[SHUFFLE]),
    "counter that restarts for a rare class": (np.r_[ROWS[:270], ROWS[:30]], ROWS >= 270),
    "text id with blanks": ([f"case{i}" if i % 20 else None for i in ROWS], BINARY),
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
    "evenly spread area": (GAPPED[SHUFFLE] // 25 - 3500, GAPPED[SHUFFLE] / 1e4 + NOISE),
    "evenly spread income": (GAPPED[SHUFFLE], GAPPED[SHUFFLE] / 2e4 + NOISE > 7.5),
    "number of a visit": (ROWS % 25, ROWS % 25 + NOISE > 12),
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
    whole, most = twins(datasets)
    assert whole.startswith("first and second hold the same table")
    assert most.startswith("first and shorter share most of their rows (100%")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("start", "reported"), [(30, True), (80, True), (120, False)])
def test_tables_are_reported_if_they_share_most_rows(binary, start, reported):
    cells = np.random.default_rng(0).normal(size=(400, 21))
    frame = pd.DataFrame(cells > 0 if binary else cells)
    later = frame[start : start + 200].iloc[::-1, ::-1]
    pair = [Dataset.from_frame(frame[:200], 20, "old"), Dataset.from_frame(later, 20, "new")]
    assert len(twins(pair)) == reported


def test_two_samples_of_a_small_discrete_table_are_no_twins():
    frames = (np.random.default_rng(seed).integers(0, 2, (1000, 6)) for seed in (0, 1))
    assert twins(Dataset.from_frame(pd.DataFrame(f), 5, str(n)) for n, f in enumerate(frames)) == []


def test_the_scope_neither_spares_the_audit_nor_rounds_the_fingerprint(refused):
    leaky = replace(table(ROWS, BINARY), scope="real")
    refused("is a row id", audit, leaky)
    assert replace(leaky, X=leaky.X + 1e-9).fingerprint != leaky.fingerprint


def test_a_leak_that_is_added_to_a_panel_task_is_stopped(refused):
    task = load_dataset("IrisSetosa")
    audit(task)
    refused("column 'answer' is a copy", audit, replace(task, X=task.X.assign(answer=task.y)))


def test_copied_rows_hide_no_id_and_incriminate_none(refused):
    thrice = np.tile(ROWS, 3)
    frame = pd.DataFrame({"a": NOISE, "b": AMOUNTS, "n": ROWS, "y": BINARY}).take(thrice)
    refused("column 'n' is a row id", audit, Dataset.from_frame(frame, "y"))
    audit(Dataset.from_frame(frame.assign(n=[f"case{i}" for i in SHUFFLE[thrice]]), "y"))


STACKED = np.concatenate([ROWS[:200], ROWS[:100]])
INDEXES = {
    "Unnamed: 0": STACKED,
    "Unnamed: 0.1": [f"car {i % 7}" for i in ROWS],
    "": NOISE,
    "index": STACKED[SHUFFLE] * 3,
    "level_0": ROWS,
    "__index_level_0__": SHUFFLE,
    "...1": ROWS + 1,
    "X": STACKED + 1,
    "rownames": ROWS + 1,
}


@pytest.mark.parametrize("name", INDEXES)
def test_a_saved_row_index_is_no_feature_unless_kept(name):
    frame = pd.DataFrame({name: INDEXES[name], "a": NOISE, "y": BINARY})
    dataset = Dataset.from_frame(frame, "y")
    assert list(dataset.X) == ["a"]
    assert f"saved row index: {name!r}" in " ".join(dataset.notes)
    assert list(Dataset.from_frame(frame, "y", keep=[name]).X) == [name, "a"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_index_that_pandas_writes_is_no_feature(tmp_path, suffix):
    frame = pd.DataFrame({"a": NOISE, "y": BINARY}, index=STACKED)
    path = tmp_path / f"t.{suffix}"
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path)
    assert list(Dataset.from_file(path, "y").X) == ["a"]


def test_features_that_are_only_named_like_an_index_stay():
    frame = pd.DataFrame({"X": ROWS % 9, "index": NOISE, "Unnamed: 2": AMOUNTS, "row": ROWS % 30})
    frame["level_0"] = ROWS % 2
    assert list(Dataset.from_frame(frame.assign(y=BINARY), "y").X) == list(frame)
