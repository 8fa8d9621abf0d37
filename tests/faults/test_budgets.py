"""Each system's first run misbehaves, and its second shows what was left behind."""

import shutil
import signal
from pathlib import Path

import pytest

from hugiml.cli import main

HANGS = {
    "in-fit": "fit overran the budget of 0.2 s and its grace of 2 s",
    "in-native": "fit overran",
    "in-predict": "predict overran its limit of 2 s",
    "in-child": "fit overran",
}
FAILS = {
    "segfaults": ("crash", "Segmentation fault"),
    "exits": ("crash", "exit status 0"),
    "raises": ("error", "ZeroDivisionError"),
}
RUN = "benchmarks/test_automl.py", "--bench-datasets=affairs", "--bench-dir=run"


@pytest.fixture(scope="module")
def unruly_project(new_project):
    def make():
        project = new_project()
        main(["init", str(project.root)])
        (project.root / "conftest.py").unlink()
        shutil.copy(Path(__file__).parent / "project/unruly.py", project.root / "conftest.py")
        (project.root / "benchmarks/conftest.py").unlink()
        return project

    return make


@pytest.fixture(scope="module")
def project(unruly_project):
    project = unruly_project()
    systems = ",".join([*HANGS, *FAILS, "litters", "slow-import"])
    options = "-n", "dask", "--bench-workers=1", "--bench-budget=0.2s", "--bench-runs=2"
    assert project.start(*RUN, *options, f"--bench-systems={systems}").finish().status == 1
    return project


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_is_a_timeout(project, name):
    case = project.cases()["affairs", name]
    assert (case.status, case.score) == ("timeout", None)
    assert case.error.startswith(HANGS[name])
    assert [run.status for run in case.folds] == ["timeout", "ok"]
    assert case.folds[0].load_seconds > 0
    assert (case.folds[0].fit_seconds is not None) == (name == "in-predict")


@pytest.mark.parametrize("name", FAILS)
def test_a_failure_costs_only_its_run(project, name):
    case, (status, cause) = project.cases()["affairs", name], FAILS[name]
    assert [case.status, *(run.status for run in case.folds)] == [status, status, "ok"]
    assert cause in case.folds[0].note
    assert "conftest.py" in case.error or name == "exits"


def test_a_factorys_imports_are_not_charged(project):
    assert project.cases()["affairs", "slow-import"].status == "ok"


def test_each_run_starts_clean_on_one_core(project):
    later = [case.folds[1] for case in project.cases().values()]
    assert [run.pipeline for run in later] == [{"remembered": 0, "cores": 1, "running": []}] * 9
    assert len({run.score for run in later}) == 1


def test_nothing_is_left_behind(project):
    files = [Path(note.read_text()) for note in project.signals.glob("file-*")]
    assert [file.exists() for file in files] == [False, False]
    assert project.sessions[0].survivors() == []


def test_a_resume_gives_an_error_another_try_but_not_a_timeout(project):
    resumed = project.start(*RUN, "--bench-resume", "-k", "in-fit or raises").finish()
    assert "Resumed with 3 stored runs." in resumed.output
    assert project.cases()["affairs", "in-fit"].error.startswith(HANGS["in-fit"])
    assert len(project.cases()) == 9


def test_killing_pytest_stops_a_system_and_its_daemon(unruly_project):
    project = unruly_project()
    session = project.start(*RUN, "--bench-budget=1h", "--bench-systems=in-child")
    session.wait_for(lambda: [file for file in project.signals.glob("file-*") if file.read_text()])
    session.process.send_signal(signal.SIGKILL)
    assert session.survivors() == []
    assert not Path(next(project.signals.glob("file-*")).read_text()).exists()
