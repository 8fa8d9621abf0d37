import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from hugiml.cli import main

AWKWARD = [
    "<b>&_%",
    "=1+1",
    "../x",
    "</script><img src=x>",
    "[a](b)|$x$\\input{y}#~^",
    "\x1b[2J'\"",
]


@pytest.fixture(scope="session")
def builders():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/speed/reporting.py"))


@pytest.fixture(scope="session")
def automl_run(builders):
    """Binary, multiclass and regression datasets in turn."""

    def run(*budgets, systems=("flaml", "kgpip", "forest"), datasets=9):
        seconds = {label: {"30m": 1800.0, "1h": 3600.0}[label] for label in budgets}
        return builders["made_up_automl_run"](builders["names"]("d", datasets), systems, seconds)

    return run


@pytest.fixture(scope="session")
def made_up_run(builders):
    build = builders["made_up_run"]

    def run(datasets=12, models=5):
        """Each argument is a list of names, or how many to make up."""
        datasets = [f"d{i}" for i in range(datasets)] if isinstance(datasets, int) else datasets
        return build(
            datasets, [f"m{i}" for i in range(models)] if isinstance(models, int) else models
        )

    return run


@pytest.fixture(scope="session")
def fail():
    def with_failures(run, indices, error="ValueError: no good\nTraceback"):
        for i in indices:
            run.cases[i] = replace(run.cases[i], status="error", folds=[], error=error)
        return run

    return with_failures


@pytest.fixture
def awkward_run(made_up_run, fail):
    """Every text that a user controls is one that means something in some format."""
    run = fail(made_up_run(AWKWARD, AWKWARD), [7], "".join(AWKWARD))
    run.datasets = {name: replace(d, scope="", notes=AWKWARD) for name, d in run.datasets.items()}
    run.cases = [replace(case, metric="../<b>") for case in run.cases]
    run.selection = "".join(AWKWARD)
    run.skipped = [{"dataset": name, "model": name, "reason": name} for name in AWKWARD]
    return run


@pytest.fixture
def hugiml(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, for its exit status and all its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def no_drawing(monkeypatch):
    """Figures take most of a report's time."""
    monkeypatch.setattr("hugiml.report.charts.Chart.pdf", lambda chart: b"")
    monkeypatch.setattr("hugiml.report.charts.Chart.svg", lambda chart: "<svg></svg>")
