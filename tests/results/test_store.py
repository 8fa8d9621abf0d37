import csv
import json
from pathlib import Path

import pytest

from hugiml.errors import InputError
from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, ModelRecord, Run
from hugiml.results.store import FILES, read_run, save_run, write_atomically

AWKWARD = ["=1+1", "'quoted", "-x", "NA", "007", "<b>&_%", "../x", 'a,"b"', "größe", "a\rb"]


def run_with(names):
    def folds():
        return [
            FoldRecord(
                number,
                score=-0.1 - number / 3,
                fit_seconds=1e-7,
                parameters={"C": 0.1, "weights": None},
                other_scores={"f1": 0.25},
                terms=[{"term": "x ≥ 1", "weight": -1.5}],
                note="=note",
            )
            for number in range(2)
        ]

    cases = [CaseRecord(name, name, "r2", "ok", folds(), workers=2) for name in names]
    failed = [FoldRecord(0, "crash")]
    cases.append(CaseRecord("d", "m", "r2", "crash", failed, error="cause\n\nline 1\r\nline 2"))
    return Run(
        complete=True,
        cases=cases,
        datasets={name: DatasetRecord("regression", 9, 2, "abc", 2) for name in names},
        models={
            name: {"regression": ModelRecord("Ridge()", [{"alpha": [1, 2]}], "")} for name in names
        },
    )


@pytest.mark.parametrize("run", [run_with(AWKWARD), Run()])
def test_a_saved_run_loads_whole(run, tmp_path):
    save_run(run, tmp_path)
    assert read_run(tmp_path) == run


def test_no_name_is_a_formula_to_a_spreadsheet(tmp_path):
    save_run(run_with(AWKWARD), tmp_path)
    for name in ("results.csv", "folds.csv"):
        with (tmp_path / name).open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert rows[0]["dataset"] == "'=1+1"
        assert not any(row["model"].startswith(("=", "-", "+", "@")) for row in rows)
        assert float(rows[0]["score"]) < 0


def test_results_have_the_documented_columns_and_unknown_times_are_empty(tmp_path):
    save_run(run_with(["a"]), tmp_path)
    header, row = (tmp_path / "results.csv").read_text().splitlines()[:2]
    assert header.startswith(
        "dataset,model,status,metric,score,tune_seconds,fit_seconds,predict_seconds,"
        "case_seconds,workers,inspection_units,"
    )
    assert row.split(",")[5:10] == ["", "1e-07", "", "", "2"]


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    save_run(run_with(["a"]), tmp_path)
    whole = (tmp_path / name).read_bytes()
    line_ends = [n + 1 for n, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for length in {*range(0, len(whole) - 1, 23), *line_ends}:
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            read_run(tmp_path)


def test_a_score_edited_in_one_file_is_refused(tmp_path):
    run = run_with(["a"])
    save_run(run, tmp_path)
    results = tmp_path / "results.csv"
    results.write_text(results.read_text().replace(repr(run.cases[0].score), "0.9"))
    with pytest.raises(InputError, match="disagree on a × a"):
        read_run(tmp_path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    save_run(Run(), tmp_path)
    head = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(head | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        read_run(tmp_path)


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("replaced", range(4))
def test_a_save_that_is_stopped_at_any_point_leaves_one_whole_run(tmp_path, monkeypatch, replaced):
    old, new = run_with(["a"]), run_with(["a", "b"])
    save_run(old, tmp_path)
    put_in_place, allowed = Path.replace, [True] * replaced

    def until_stopped(draft, target):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()
        put_in_place(draft, target)

    monkeypatch.setattr(Path, "replace", until_stopped)
    with pytest.raises(KeyboardInterrupt):
        save_run(new, tmp_path)
    assert read_run(tmp_path) == (new if replaced else old)
