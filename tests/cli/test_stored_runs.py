"""The commands that write a folder from stored runs: `accept`, and `report` with several."""

import os
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from hugiml import Model, compare
from hugiml.cli import main
from hugiml.errors import InputError
from hugiml.results.merge import merge
from hugiml.results.store import FILES, read_run, save_run
from hugiml.run import identity

OWN = """
from sklearn.naive_bayes import GaussianNB
class Mine(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba({sign} * X)
"""


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hugiml.report.write_reports", lambda *_: None)
    monkeypatch.setattr("hugiml.report.export.export", lambda *_: None)
    for seed, name in enumerate("tu"):
        X, y = make_classification(40, 4, flip_y=0.3, random_state=seed)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(f"{name}.csv", index=False)


def run(folder, models="a", data="t.csv", **options):
    chosen = [Model(name, GaussianNB()) for name in models] if isinstance(models, str) else models
    compare(chosen, data, target="y", outer_folds=2, dir=folder, **options)
    return read_run(Path(folder))


def own(sign):
    Path("own.py").write_text(OWN.format(sign=sign))
    return [Model("m", runpy.run_path("own.py")["Mine"]())]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {os.path.relpath(path, folder): path.read_bytes() for path in files}


def test_accept_writes_three_files_which_give_the_selection_and_every_case():
    run("run", "ab")
    assert main(["accept", "run", "new/base"]) == 0
    assert sorted(contents("new/base")) == sorted(FILES)
    models = [Model(name, GaussianNB()) for name in "ab"]
    gated = compare(models, baseline="new/base", reuse="new/base")
    assert (gated.gate.passed, gated.gate.counts.reused, gated.gate.counts.timed) == (True, 2, 0)


def test_accept_replaces_what_is_ours_in_a_baseline_and_nothing_else():
    run("base")
    Path("base/NOTES.md").write_text("mine")
    better = run("run", [Model("a", GaussianNB(var_smoothing=1))], baseline="base")
    assert main(["accept", "run", "base"]) == 0
    assert read_run(Path("base")) == replace(better, baseline=None)
    assert {name for name in contents("base") if "/." not in f"/{name}"} == {*FILES, "NOTES.md"}


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("narrow", "base", "lacks 1 case"),
        ("failed", "base", "1 case failed"),
        ("stopped", "base", "incomplete"),
        ("narrow", "theirs", "no run of ours"),
        ("base", "base", "a folder of its own"),
    ],
)
def test_accept_refuses_what_would_lose_something(capsys, source, target, reason):
    whole = run("base", "ab")
    failed = replace(whole, cases=[replace(whole.cases[0], status="error"), whole.cases[1]])
    for name, made in {
        "narrow": replace(whole, cases=whole.cases[:1]),
        "failed": failed,
        "stopped": replace(whole, complete=False),
    }.items():
        Path(name).mkdir()
        save_run(made, Path(name))
    Path("theirs").mkdir()
    Path("theirs/results.csv").write_text("three weeks of work")
    before = contents(target)
    assert main(["accept", source, target]) == 4
    assert reason in capsys.readouterr().err
    assert contents(target) == before
    assert main(["accept", "narrow", "base", "--drop-missing"]) == 0


def test_one_name_for_two_versions_of_a_class_is_not_merged():
    runs = {"a": run("a", own(1)), "b": run("b", own(-1), "u.csv")}
    with pytest.raises(InputError, match="m has other code in b than in a"):
        merge(runs)
    assert merge(runs | {"b": run("same", own(1), "u.csv")})[1] == []


def test_other_libraries_are_merged_with_a_note(monkeypatch):
    first = run("a")
    monkeypatch.setattr(identity, "own_source", lambda *_: "newer")
    _, notes = merge({"a": first, "b": run("b", data="u.csv")})
    assert notes == ["a ran on other libraries in b than in a."]


def test_a_merged_run_selects_the_cases_of_its_parts():
    merged, _ = merge({"a": run("a", "a"), "b": run("b", "b")})
    assert merged.options == {"data": "t.csv", "target": "y", "outer_folds": 2, "models": "a,b"}


@pytest.mark.parametrize("runs", [["a"], ["a", "b"]])
def test_a_report_goes_into_no_folder_of_someone_elses(runs):
    run("a")
    shutil.copytree("a", "b")
    Path("theirs").mkdir()
    for name in ("results.csv", "summary.json"):
        Path("theirs", name).write_text("{}")
    before = contents("theirs")
    assert main(["report", *runs, "--output", "theirs"]) == 4
    assert contents("theirs") == before


def test_accept_with_its_folders_swapped_keeps_the_run(capsys):
    Path("base").mkdir()
    save_run(replace(run("run"), started="2020-01-01T00:00:00+00:00"), Path("base"))
    before = contents("run")
    assert main(["accept", "base", "run"]) == 4
    assert "Name the run first" in capsys.readouterr().err
    assert contents("run") == before


def test_a_summary_replaces_only_a_summary():
    run("run")
    before = contents("run")
    assert main(["compare", "run", "run", "--markdown", "run/results.csv"]) == 4
    assert contents("run") == before
    Path("step.md").touch()
    assert [main(["compare", "run", "run", "--markdown", "step.md"]) for _ in range(2)] == [0, 0]


def test_a_name_that_only_the_baseline_chose_is_traced_to_it():
    run("base")
    Path("t.csv").unlink()
    with pytest.raises(InputError, match="The baseline chose --bench-data"):
        compare(Model("a", GaussianNB()), baseline="base")
