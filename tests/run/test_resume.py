"""When a stored fold is reused, and the reason that is given when it is not."""

import json
import runpy
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from hugiml import Model, compare
from hugiml.errors import InputError
from hugiml.results.store import FILES, load_run
from hugiml.run import identity

SOURCE = """
import os
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X * {scale} + float(os.environ.get("SHIFT", 0)))
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hugiml.report.write_reports", lambda *_: None)


def table(seed=0):
    X, y = make_classification(40, 4, flip_y=0.3, random_state=seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def session(folder, data=0, grid=(0.1, 1), scale=1, priors=None, **options):
    (folder / "mine.py").write_text(SOURCE.format(scale=scale))
    estimator = runpy.run_path(str(folder / "mine.py"))["Mine"](priors=priors)
    options = {"dir": "run", "resume": True, "outer_folds": 2, "inner_folds": 2} | options
    run = compare(
        Model("mine", estimator, {"var_smoothing": grid}), table(data), target="y", **options
    )
    [case] = load_run(folder / options["dir"]).cases
    return case, [note for note in run.notes if not note.startswith("table:")]


def test_an_unchanged_case_is_read_back_whole(tmp_path):
    first, _ = session(tmp_path)
    assert first.case_seconds is not None
    assert session(tmp_path) == (replace(first, reused=True), ["Resumed with 2 stored folds."])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"data": 1}, "data"),
        ({"grid": (0.1, 2)}, "grid"),
        ({"preprocessing": StandardScaler()}, "preprocessing"),
        ({"scale": 2}, "code"),
        ({"priors": [0.4, 0.6]}, "estimator"),
        ({}, "libraries"),
    ],
)
def test_a_changed_case_runs_again_and_says_why(tmp_path, monkeypatch, change, reason):
    session(tmp_path)
    if reason == "libraries":
        monkeypatch.setattr(identity, "own_source", lambda *_: "newer")
    record, (reused, why) = session(tmp_path, **change)
    assert (record.status, reused) == ("ok", "Resumed with 0 stored folds.")
    assert why.startswith("table × mine ran again: changed ")
    assert reason in why
    assert "data" not in why or reason == "data"


@pytest.mark.parametrize("options", [{}, {"dir": "other", "resume": None, "reuse": "run"}])
def test_what_no_digest_sees_is_caught_by_repeating_a_fit(tmp_path, monkeypatch, options):
    first, _ = session(tmp_path)
    monkeypatch.setenv("SHIFT", "3")
    again, (_, why) = session(tmp_path, **options)
    fresh, _ = session(tmp_path, dir="fresh")
    assert again.score == fresh.score != first.score
    assert "a repeated fit did not give" in why
    assert again.case_seconds is not None


def test_three_committed_files_are_enough_to_reuse(tmp_path):
    first, _ = session(tmp_path)
    (tmp_path / "committed").mkdir()
    for name in FILES:
        shutil.copy(tmp_path / "run" / name, tmp_path / "committed")
    again, _ = session(tmp_path, dir="next", resume=None, reuse="committed")
    assert again == replace(first, reused=True)
    assert sorted(path.name for path in (tmp_path / "committed").iterdir()) == sorted(FILES)


@pytest.mark.parametrize("content", ["", "[]", "\0\0\0", '{"format_version": 1, "ca'])
@pytest.mark.parametrize("damaged", ["checkpoint", "predictions"])
def test_a_damaged_fold_is_fitted_again_alone(tmp_path, content, damaged):
    first, _ = session(tmp_path)
    path = next(tmp_path.glob("run/checkpoints/*-1.json"))
    if damaged == "predictions":
        path = tmp_path / f"run/predictions/{first.folds[1].predictions}.parquet"
    path.write_text(content)
    again, (reused, _) = session(tmp_path)
    assert (again.folds[0], again.score) == (first.folds[0], first.score)
    assert (reused, again.case_seconds) == ("Resumed with 1 stored folds.", None)


@pytest.mark.parametrize(
    "change", [{"outer_folds": 3}, {"seed": 1}, {"metric": "log_loss"}, {"positive": 0}]
)
def test_other_settings_are_refused_and_nothing_is_lost(tmp_path, change):
    first, _ = session(tmp_path)
    with pytest.raises(InputError, match=f"{next(iter(change)).replace('_', '-')} was "):
        session(tmp_path, **change)
    assert load_run(tmp_path / "run").cases == [first]


def test_a_run_of_a_later_format_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        session(tmp_path)
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["run.json"]


@pytest.mark.parametrize("name", ["results.csv", "run.json", "notes/report.html"])
def test_someone_elses_folder_is_left_alone(tmp_path, name):
    (tmp_path / "run/notes").mkdir(parents=True)
    (tmp_path / "run" / name).write_text('{"three": "weeks"}')
    with pytest.raises(InputError, match="no run of ours") as refusal:
        session(tmp_path)
    assert "resume" not in str(refusal.value)
    assert [p.read_text() for p in (tmp_path / "run").rglob("*") if p.is_file()] == [
        '{"three": "weeks"}'
    ]


def test_a_run_needs_resume_and_a_baseline_is_never_written_to(tmp_path):
    session(tmp_path)
    with pytest.raises(InputError, match="--bench-resume"):
        session(tmp_path, resume=None)
    for folder in ("run", "run/inside"):
        with pytest.raises(InputError, match="is the baseline"):
            session(tmp_path, dir=folder, baseline="run")


def test_a_resume_remembers_its_gate_and_keeps_the_cases_that_it_does_not_select(tmp_path):
    a, b = (Model(name, GaussianNB(var_smoothing=ord(name))) for name in "ab")
    compare(a, table(), target="y", dir="base", outer_folds=2)
    assert compare(a, table(), target="y", dir="run", baseline="base").gate.passed
    run = compare([b, a], table(), target="y", dir="run", resume=True)
    assert run.gate.passed
    assert list(run.results.reused) == [False, True]
    run = compare([b, Model("c", GaussianNB())], table(), target="y", dir="base", resume=True)
    assert list(run.results.model) == ["a", "b", "c"]
