"""One user's project, run on Dask and in-process."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate

from hugiml import load_dataset
from hugiml.cli import main

CONFTEST = """
    import os
    from pathlib import Path

    from sklearn.linear_model import RidgeClassifier
    from sklearn.tree import ExtraTreeClassifier

    from hugiml import Model


    class Unseeded(ExtraTreeClassifier):
        def fit(self, X, y):
            Path(os.environ["PIDS"], str(os.getpid())).touch()
            return super().fit(X, y)


    class Broken(RidgeClassifier):
        def fit(self, X, y):
            raise RuntimeError("no " + "luck")


    class Unwanted(RidgeClassifier):
        def fit(self, X, y):
            Path(os.environ["PIDS"], "unwanted").touch()


    def pytest_sessionstart():
        Path(os.environ["PIDS"]).mkdir()
        Path(os.environ["PIDS"] + ".pytest").write_text(str(os.getpid()))


    def pytest_hugiml_models():
        return [
            Model("broken", Broken()),
            Model("ridge", RidgeClassifier(), {"alpha": [0.01, 10, 1000]}),
            Model("unseeded", Unseeded(), {"max_depth": [2, 5]}),
            Model("unwanted", Unwanted()),
        ]
"""
DATASETS = ["SpectorGrade", "WineClass1", "SynthMoonsNonlinear", "SynthCirclesNonlinear"]
MODELS = ["broken", "ridge", "unseeded", "logistic-regression", "unwanted"]


def selection(datasets, models):
    names = f"--bench-datasets {','.join(datasets)} --bench-models {','.join(models)}"
    return f"benchmarks/test_nested_cv.py {names} -k 'not unwanted'"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.write("benchmarks/conftest.py", CONFTEST)
    project.on_dask = project.pytest(
        f"{selection(DATASETS, MODELS)} -n dask --bench-workers 2 --bench-dir dask "
        "--junitxml junit.xml --benchmark-json timings.json --benchmark-save first",
        PIDS="dask-pids",
    )
    project.in_process = project.pytest(
        f"{selection(DATASETS[::-1], MODELS[::-1])} --bench-dir here", PIDS="here-pids"
    )
    return project


def test_scores_depend_on_neither_the_engine_nor_the_order(project):
    on_dask, here = (project.results(run, "folds.csv") for run in ("dask", "here"))
    columns = ["fold", "status", "score", "parameters", "inner_score", "inspection_units"]
    assert on_dask.score.count() == 4 * 3 * 5
    assert on_dask[columns].equals(here[columns])


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_scores_and_parameters_equal_nested_grid_search(project):
    dataset = load_dataset("WineClass1")
    outer, inner = (StratifiedKFold(n, shuffle=True, random_state=42) for n in (5, 3))
    search = GridSearchCV(
        RidgeClassifier(), {"alpha": [0.01, 10, 1000]}, scoring="roc_auc", cv=inner
    )
    X = dataset.X.to_numpy(np.float32)
    expected = cross_validate(search, X, dataset.y, cv=outer, return_estimator=True)
    folds = project.results("dask", "folds.csv").loc["WineClass1", "ridge"]
    assert list(folds.score) == list(expected["test_score"])
    assert list(map(json.loads, folds.parameters)) == [
        s.best_params_ for s in expected["estimator"]
    ]


def test_fits_leave_the_pytest_process_only_on_dask(project):
    def processes(name):
        fitting = {path.name for path in (project.folder / name).iterdir()}
        return fitting, (project.folder / f"{name}.pytest").read_text()

    fitting, client = processes("dask-pids")
    assert fitting
    assert client not in fitting
    assert "unwanted" not in fitting
    fitting, client = processes("here-pids")
    assert fitting == {client}


@pytest.mark.parametrize("run", ["on_dask", "in_process"])
def test_a_raising_model_fails_its_own_cases_with_its_traceback(project, run):
    done = getattr(project, run)
    assert done.returncode == 1
    assert "4 failed, 12 passed, 4 deselected" in done.text
    assert 'raise RuntimeError("no " + "luck")' in done.text
    assert "RuntimeError: no luck" in done.text
    assert "PytestBenchmarkWarning" not in done.text


@pytest.mark.parametrize("run", ["on_dask", "in_process"])
def test_an_error_is_printed_once_and_kept_for_each_case(project, run):
    text = getattr(project, run).text
    assert text.count("Traceback") == 1
    assert "3 more tests failed in the same way" in text
    assert "no luck" not in text.partition("= model comparison =")[2]
    failures = ElementTree.parse(project.folder / "junit.xml").iter("failure")
    assert ["no luck" in failure.text for failure in failures] == [True] * 4


def test_the_session_ends_with_one_screen_within_100_columns(project):
    screen = project.in_process.text.partition("= model comparison =")[2].partition("Report:")[0]
    for words in (
        "PARTIAL: pytest's selection left out 4 of the 20 cases.",
        "best mean rank over 4 datasets",
        "Friedman: chi-squared(2)",
        "Holm: 0 of 3 pairs",
        "Synthetic datasets: 2 of 4",
        "Failed: broken on 4 datasets",
    ):
        assert words in screen
    assert max(map(len, screen.splitlines())) <= 100
    assert len(screen.splitlines()) <= 18
    assert "Name (time in" not in project.in_process.text
    assert "Name (time in" in project.on_dask.text  # which has options of pytest-benchmark


def test_the_folder_holds_the_run(project, capsys):
    results = project.results("dask")
    passed = results[results.status == "ok"]
    times = ["tune_seconds", "fit_seconds", "predict_seconds"]
    assert (passed[times] > 0).all(axis=None)
    assert (passed.case_seconds > 5 * passed[times].sum(axis=1)).all()
    assert results[results.status == "error"][["score", *times]].isna().all(axis=None)
    run = json.loads((project.folder / "dask/run.json").read_text())
    assert run["versions"]["workers"]["scikit-learn"] == run["versions"]["client"]["scikit-learn"]
    assert {entry["workers"] for entry in run["datasets"].values()} == {1}

    summary = json.loads((project.folder / "dask/summary.json").read_text())["roc_auc"]
    assert summary["mean_ranks"]["broken"] == 4
    assert main(["report", str(project.folder / "dask")]) == 0
    assert json.loads((project.folder / "dask/summary.json").read_text())["roc_auc"] == summary
    capsys.readouterr()
    assert main(["stats", str(project.folder / "dask/results.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["friedman"] == summary["friedman"]


def test_pytest_benchmark_gets_the_workers_times(project):
    folds = project.results("dask", "folds.csv")
    benchmarks = json.loads((project.folder / "timings.json").read_text())["benchmarks"]
    assert len(benchmarks) == 12
    for entry in benchmarks:
        case = folds.loc[entry["params"]["dataset"], entry["params"]["model"]]
        seconds = case.tune_seconds + case.fit_seconds + case.predict_seconds
        assert entry["stats"]["data"] == pytest.approx(list(seconds))
        assert entry["extra_info"]["score"] == pytest.approx(case.score.mean())


def test_pytest_benchmark_compares_with_a_saved_run_after_our_summary(project):
    (saved,) = project.folder.glob(".benchmarks/*/*first.json")
    content = json.loads(saved.read_text())
    for entry in content["benchmarks"]:
        entry["stats"]["mean"] /= 1000
    saved.write_text(json.dumps(content))
    done = project.pytest(
        f"{selection(DATASETS[:1], ['ridge'])} --benchmark-compare "
        "--benchmark-compare-fail mean:99%",
        PIDS="compare-pids",
    )
    assert done.returncode
    assert "Performance has regressed" in done.text
    assert "Report:" in done.text


def test_junit_has_a_test_for_each_case(project):
    cases = list(ElementTree.parse(project.folder / "junit.xml").iter("testcase"))
    assert len(cases) == 16
    [case] = (case for case in cases if case.get("name") == "test_nested_cv[SpectorGrade-ridge]")
    assert case.find("properties/property").get("name") == "roc_auc"


def test_a_folder_with_a_run_is_refused(project):
    before = (project.folder / "here/results.csv").read_bytes()
    done = project.pytest("benchmarks --bench-dir here", PIDS="refused-pids")
    assert done.returncode == 4
    assert "--bench-resume" in done.text
    assert (project.folder / "here/results.csv").read_bytes() == before
