"""One run is interrupted by Ctrl-C, kill -9 and a full disk in turn, and then finished."""

import os
import re
import shlex
import signal

import pytest

from hugiml.results.checkpoints import FOLDER
from hugiml.results.store import read_run


def stored_folds(project):
    """A file that is written again has another inode or time."""
    files = project.folder.glob(f"{FOLDER}/*-[0-9].json")
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def hold(project, arguments, folds, fit=2):
    """A session that stands still in this fit of the model `second`."""
    project.signal(f"hold-second-{fit}")
    session = project.start(*arguments)
    session.wait_for(lambda: (project.signals / "held").exists())
    session.wait_for(lambda: len(stored_folds(project)) == folds)
    return session


def conclude(project, session):
    session.finish()
    session.left_running, session.stored = session.survivors(), stored_folds(project)
    session.fits = {model: project.count(model) for model in ("first", "second", "added")}
    return session


@pytest.fixture(scope="module")
def project(new_project):
    return new_project()


@pytest.fixture(scope="module")
def interrupted(project):
    chosen = "--bench-datasets=small", "--bench-models=first,second", "--bench-dir=run"
    session = hold(project, ["-n", "dask", "--bench-workers=1", "-v", *chosen], 5 + 1)
    session.wait_for(lambda: "PASSED" in session.output)
    os.killpg(session.process.pid, signal.SIGINT)
    conclude(project, session)
    session.run = read_run(project.folder)
    return session


@pytest.fixture(scope="module")
def killed(project, interrupted):
    command = re.search("Resume with: (?:python -m )?pytest (.*)", interrupted.output)[1]
    session = hold(project, shlex.split(command), 5 + 2, fit=3)
    session.process.kill()
    return conclude(project, session)


@pytest.fixture(scope="module")
def out_of_space(project, killed):
    project.signal("full-disk")
    return conclude(project, project.start("--bench-dir=run", "--bench-resume"))


@pytest.fixture(scope="module")
def finished(project, interrupted, out_of_space):
    """With the models in another order and one more, after three files were cut short."""
    project.signal()
    damaged = next(file for file in interrupted.stored if '"first"' in file.read_text())
    for file in (damaged, project.folder / "run.json", project.folder / "folds.csv"):
        os.truncate(file, file.stat().st_size // 2)
    arguments = "--bench-models=added,second,first", "--bench-dir=run", "--bench-resume"
    session = conclude(project, project.start(*arguments))
    session.damaged = damaged
    return session


def test_ctrl_c_gives_a_partial_summary_and_no_noise(interrupted):
    assert interrupted.status == pytest.ExitCode.INTERRUPTED
    assert re.search(r"mean AUC.*\n +first +0\.\d+", interrupted.output)
    assert not re.search("Traceback|distributed|Warning|asyncio", interrupted.output)
    assert [case.model for case in interrupted.run.cases] == ["first"]
    assert not interrupted.run.complete


def test_nothing_outlives_the_run(interrupted, killed):
    assert interrupted.left_running == killed.left_running == []


def test_the_printed_command_redoes_no_finished_fold(interrupted, killed):
    assert killed.stored.items() > interrupted.stored.items()
    # One stored fit of each model is repeated, as a check.
    assert killed.fits == {"first": 1, "second": 1 + 2, "added": 0}


def test_a_full_disk_is_named_and_loses_nothing(killed, out_of_space):
    assert out_of_space.status == pytest.ExitCode.INTERRUPTED
    assert "No space left on device" in out_of_space.output
    assert "Traceback" not in out_of_space.output
    assert out_of_space.stored.items() > killed.stored.items()


def test_only_what_is_missing_or_damaged_is_fitted(out_of_space, finished):
    assert finished.fits == {"first": 1 + 1, "second": 1 + 2, "added": 5}
    assert dict(out_of_space.stored.items() - finished.stored.items()).keys() == {finished.damaged}
    assert "small × first ran again: a stored fold was damaged" in finished.output


def test_the_scores_are_those_of_an_undisturbed_run(project, finished, undisturbed, outcome):
    run = read_run(project.folder)
    assert (finished.status, run.complete) == (0, True)
    assert [case.model for case in run.cases] == ["added", "second", "first"]
    assert all(outcome(case) == outcome(undisturbed["small", "plain"]) for case in run.cases)
    assert [case.case_seconds is None for case in run.cases] == [False, True, True]
