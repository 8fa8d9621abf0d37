"""The gate's wiring. Its rules are tested with hugiml.gate.verdict."""

import json
from xml.etree import ElementTree

import pytest

from hugiml.cli import main

CONFTEST = """
    import os

    from sklearn.dummy import DummyClassifier
    from sklearn.naive_bayes import GaussianNB

    from hugiml import Model

    def pytest_hugiml_models():
        ours = DummyClassifier() if os.environ.get("WORSE") else GaussianNB()
        other = [] if os.environ.get("GONE") else [Model("other", GaussianNB())]
        return [Model("ours", ours), *other]
"""
OWN_TEST = """
    def test_unprocessed(nested_cv):
        nested_cv("WineClass0", "ours", preprocessing=None)
"""
DATASETS = "benchmarks --bench-datasets IrisSetosa,WineClass0"
GATED = f"{DATASETS} --bench-baseline baseline"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.write("benchmarks/conftest.py", CONFTEST)
    project.write("benchmarks/test_own.py", OWN_TEST)
    project.write("pyproject.toml", "[tool.hugiml.gate]\ntime_ratio = inf")
    done = project.pytest(f"{DATASETS} --bench-models ours,other --bench-dir baseline")
    assert done.returncode == 0, done.text
    return project


def test_an_unchanged_run_passes_with_cases_deselected(project):
    done = project.pytest(f"{GATED} --bench-models ours -k Iris")
    assert done.returncode == 0, done.text
    assert "2 passed" in done.text


def test_a_drop_fails_without_a_summary_and_shows_in_every_file(project):
    done = project.pytest(
        f"{GATED} --bench-models ours,other --bench-dir worse -qx --no-summary --junitxml j.xml",
        WORSE="1",
    )
    assert done.returncode == 1
    gate = ElementTree.parse(project.folder / "j.xml").find(".//testcase[@name='gate']/failure")
    for text in (gate.text, (project.folder / "worse/gate.md").read_text(encoding="utf-8")):
        assert "regression" in text.lower()
        assert "WineClass0" in text
    assert main(["compare", str(project.folder / "baseline"), str(project.folder / "worse")]) == 1


def test_a_vanished_case_fails_but_is_no_regression(project):
    done = project.pytest(f"{GATED} --bench-models ours --bench-dir gone", GONE="1")
    assert done.returncode == 1
    assert done.text.count("Gate FAILED") == 1
    assert "vanished" in done.text.partition("= model comparison =")[2]


def test_a_run_with_no_case_fails(project):
    done = project.pytest(f"{GATED} -k nothing")
    assert done.returncode == 1
    assert "no case could be compared" in done.text


def test_a_rerun_of_the_last_failures_takes_the_baselines_selection_and_passes(project):
    failed = "benchmarks/test_nested_cv.py::test_nested_cv[WineClass0-ours]"
    (project.folder / ".pytest_cache/v/cache").mkdir(parents=True, exist_ok=True)
    project.write(".pytest_cache/v/cache/lastfailed", json.dumps({failed: True}))
    done = project.pytest("benchmarks --bench-baseline baseline --bench-reuse baseline --lf")
    assert done.returncode == 0, done.text
    assert "Cases: 0 refitted, 1 reused." in " ".join(done.text.split())


def test_a_bare_pytest_leaves_the_benchmarks_alone(new_project):
    project = new_project()
    project.write("test_mine.py", "def test_mine(): pass")
    project.write("pyproject.toml", "[tool.hugiml]\nbaseline = 'benchmarks/baseline'")
    done = project.pytest("-q --strict-markers")
    assert (done.returncode, "1 passed, 2 deselected" in done.text) == (0, True), done.text
    assert not (project.folder / ".bench").exists()
