"""When a stored fold is reused, and the reason that is given when it is not."""

import json
import runpy
import shutil
import time
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from hugiml import Model, System, compare
from hugiml.errors import InputError
from hugiml.results.store import FILES, read_run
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
    case = read_run(folder / options["dir"]).cases[-1]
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
    assert read_run(tmp_path / "run").cases == [first]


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


def test_a_passing_failure_takes_away_no_finished_case(tmp_path, monkeypatch):
    first, _ = session(tmp_path)
    monkeypatch.setenv("SHIFT", "not a number")
    with pytest.warns(UserWarning, match="1 case failed"):
        session(tmp_path)
    kept, failed = read_run(tmp_path / "run").cases
    assert (kept, failed.status) == (replace(first, model="mine@earlier", reused=True), "error")
    monkeypatch.delenv("SHIFT")
    session(tmp_path)
    assert read_run(tmp_path / "run").cases == [replace(first, reused=True)]


def test_another_file_or_target_under_a_finished_tables_name_is_refused(tmp_path):
    for version in (0, 1):
        (tmp_path / f"v{version}").mkdir()
        table(version).assign(z=[0, 1] * 20).to_csv(f"v{version}/t.csv", index=False)
    shutil.copytree("v0", "moved")
    options = {"models": Model("a", GaussianNB()), "dir": "run", "resume": True}
    compare(data="v0/t.csv", target="y", outer_folds=2, **options)
    with pytest.raises(InputError, match=r"--bench-data was v0/t\.csv and is v1/"):
        compare(data="v1/t.csv", target="y", **options)
    with pytest.raises(InputError, match="--bench-target was y and is z"):
        compare(data="v0/t.csv", target="z", **options)
    assert list(compare(data="moved/t.csv", target="y", **options).results.reused) == [True]


def test_a_column_of_another_type_is_other_data(tmp_path):
    def reused(kind):
        frame = table().assign(flag=pd.Series([0, 1] * 20).astype(kind))
        run = compare(Model("a", GaussianNB()), frame, target="y", dir="run", resume=True)
        return run.results.reused.item()

    assert [reused(kind) for kind in (bool, bool, int)] == [False, True, False]


def test_an_unasked_resume_spares_a_run_that_serves_as_a_baseline(tmp_path):
    a = Model("a", GaussianNB())
    compare(a, table(), target="y", outer_folds=2, dir=".bench/base")
    with pytest.raises(InputError, match="no run to resume"):
        compare(a, table(), target="y", resume=True, baseline=".bench/base")
    compare(a, table(), target="y", dir=".bench/gated", baseline=".bench/base")
    (tmp_path / ".bench/base/run.json").touch()
    assert compare(a, table(), target="y", resume=True).gate.counts.reused == 1


@pytest.mark.filterwarnings("ignore:1 case failed")
@pytest.mark.parametrize("text", ["10%\r20%\r", '\r\n"a,\n', "\0\x1b[1m\ud800\u2028\ufeff", "=1+1"])
@pytest.mark.parametrize("grid", [[1], [1, 2]])
def test_whatever_text_a_model_raises_the_run_is_read_back(tmp_path, text, grid):
    class Raising(GaussianNB):
        def fit(self, X, y):
            if self.var_smoothing == 1:
                raise RuntimeError(f"start{text}end")
            return super().fit(X, y)

    model = Model("m", Raising(), {"var_smoothing": grid})
    for _ in range(2):
        compare(model, table(), target="y", outer_folds=2, inner_folds=2, dir="run", resume=True)
        [case] = read_run(tmp_path / "run").cases
        assert case.status == ("ok" if 2 in grid else "error")
        assert "start" in case.error + case.folds[0].note


def test_a_system_that_spends_its_budget_is_resumed_but_never_borrowed(tmp_path):
    class Slow(GaussianNB):
        def fit(self, X, y):
            time.sleep(0.3)
            return super().fit(X, y)

    def run(**options):
        system = System("slow", lambda task, budget_seconds, seed: Slow())
        return compare(system, table(), target="y", budget="0.5s", runs=1, **options)

    run(dir="run")
    resumed = run(dir="run", resume=True)
    assert resumed.results.reused.item()
    assert any("no fit could be repeated" in note for note in resumed.notes)
    assert not run(dir="next", reuse="run").results.reused.item()


@pytest.mark.filterwarnings("ignore:the gate failed")
def test_a_resume_of_other_models_does_not_clear_a_regression():
    good, bad = Model("a", GaussianNB()), Model("a", DummyClassifier())
    other, rows = Model("b", GaussianNB()), table().assign(x0=table().y * 2 + table().x0 / 2)
    compare([good, other], rows, target="y", outer_folds=2, dir="base")
    assert not compare([bad, other], rows, target="y", dir="run", baseline="base").gate.passed
    assert not compare(other, rows, target="y", dir="run", resume=True).gate.passed


class Onlooker(GaussianNB):
    """Keeps what a kill during its fit would leave."""

    def fit(self, X, y):
        shutil.copytree("run", "killed", dirs_exist_ok=True)
        return super().fit(X, y)


def test_a_killed_run_lists_its_finished_cases(tmp_path):
    models = [Model("first", GaussianNB()), Model("second", Onlooker())]
    compare(models, table(), target="y", dir="run", outer_folds=2)
    killed = read_run(tmp_path / "killed")
    assert ([case.model for case in killed.cases], killed.complete) == (["first"], False)


def test_a_resume_goes_on_reusing_while_that_run_exists(tmp_path):
    def run(names, **options):
        models = [Model(name, GaussianNB(var_smoothing=ord(name))) for name in names]
        return compare(models, table(), target="y", outer_folds=2, **options).results

    run("ab", dir="base")
    run("a", dir="run", reuse="base")
    assert run("ab", dir="run", resume=True).reused.all()
    shutil.rmtree("base")
    assert len(run("abc", dir="run", resume=True)) == 3
