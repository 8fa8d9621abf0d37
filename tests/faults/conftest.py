import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from hugiml.results.store import read_run

PATIENCE = 180  # only turns a hang into a failure
TEST = "def test_nested_cv(dataset, model, nested_cv):\n    nested_cv(dataset, model)\n"
# A shell's background jobs would hand down an ignored SIGINT.
PYTEST = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("pytest", run_name="__main__")
"""


class Session:
    """A pytest process that leads its own process group, as one in a terminal does."""

    def __init__(self, project, arguments):
        self._log = project.root / f"output-{len(project.sessions)}.txt"
        self._mark = {"PROBE_SESSION": str(self._log)}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "TOX_"))}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", PYTEST, *arguments],
                cwd=project.root,
                env=inherited | self._mark | {"PROBE_SIGNALS": str(project.signals)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def finish(self):
        self.status = self.process.wait(PATIENCE)
        return self

    def family(self):
        """All that it started and that still runs, whoever the parent is now."""
        processes = psutil.process_iter(["environ"])
        return [p for p in processes if self._mark.items() <= (p.info["environ"] or {}).items()]

    def survivors(self):
        deadline = time.monotonic() + 30
        while (family := self.family()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return family

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.05)


class Project:
    def __init__(self, root):
        self.root, self.signals, self.folder = root, root / "signals", root / "run"
        self.sessions = []
        self.signals.mkdir()
        shutil.copy(Path(__file__).parent / "project/probes.py", root)
        shutil.copy(Path(__file__).parent / "project/user_conftest.py", root / "conftest.py")
        (root / "test_nested_cv.py").write_text(TEST)

    def start(self, *arguments):
        self.sessions.append(Session(self, arguments))
        return self.sessions[-1]

    def signal(self, *names):
        """Replace all signals with these."""
        for file in self.signals.iterdir():
            file.unlink()
        for name in names:
            (self.signals / name).touch()

    def count(self, label):
        log = self.signals / label
        return len(log.read_text()) if log.exists() else 0

    def cases(self):
        return {(case.dataset, case.model): case for case in read_run(self.folder).cases}


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    projects = []

    def make():
        projects.append(Project(tmp_path_factory.mktemp("project")))
        return projects[-1]

    yield make
    for process in (p for project in projects for s in project.sessions for p in s.family()):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture(scope="session")
def outcome():
    """What must not depend on the engine or on a fault."""
    return lambda case: [(f.fold, f.score, f.inner_score, f.parameters) for f in case.folds]


@pytest.fixture(scope="session")
def undisturbed(new_project):
    """The cases of a run in-process. Every model without a grid scores as `plain` does."""
    project = new_project()
    chosen = "--bench-datasets=small,large", "--bench-models=plain,tuned"
    session = project.start(*chosen, "--bench-dir=run").finish()
    assert session.status == 0, session.output
    return project.cases()
