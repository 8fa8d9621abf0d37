import os
import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pandas as pd
import pytest

from hugiml.cli import main


def exact(cell):
    return float(cell or "nan")


class Project:
    """A user's folder, as `hugiml init` leaves it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        assert main(["init", str(folder)]) == 0

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), encoding="utf-8")

    def command(self, arguments, environment):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "TOX_"))}
        return {
            "args": [sys.executable, "-m", "pytest", *shlex.split(arguments)],
            "cwd": self.folder,
            "env": inherited | {"COLUMNS": "100"} | environment,
        }

    def pytest(self, arguments, **environment):
        command = self.command(arguments, environment)
        done = subprocess.run(**command, capture_output=True, text=True, timeout=300)
        done.text = done.stdout + done.stderr
        return done

    def results(self, run, name="results.csv"):
        table = pd.read_csv(self.folder / run / name, converters={"score": exact})
        return table.set_index(["dataset", "model"]).sort_index()


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(new_project):
    return new_project()
