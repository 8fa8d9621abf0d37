import json

import pytest

FLOORS = "--bench-systems random-forest,constant --bench-datasets affairs,diabetes-progression"


@pytest.fixture(scope="module")
def finished(new_project):
    project = new_project()
    done = project.pytest(
        f"benchmarks -v {FLOORS} --bench-budget 9m,1h --bench-runs 2 --bench-dir a"
    )
    assert done.returncode == 0, done.text
    return project, done


def test_without_a_budget_the_cases_of_a_named_file_are_skipped_with_that_reason(project):
    done = project.pytest("benchmarks/test_automl.py -v -rs --bench-datasets vehicle")
    assert "test_automl[vehicle-flaml] SKIPPED" in done.text
    assert "only when --bench-budget is given" in done.text
    assert not (project.folder / ".bench").exists()


def test_each_budget_takes_part_and_the_metrics_stay_apart(finished):
    project, done = finished
    assert "test_automl[affairs-constant@9m] PASSED" in done.text
    assert "test_nested_cv" not in done.text
    assert "Name (time in" in done.text  # pytest-benchmark's table, which -v asks for
    summary = json.loads((project.folder / "a/summary.json").read_text())
    assert list(summary) == ["macro_f1", "r2", "all"]
    assert summary["r2"]["mean_ranks"] == {
        **{"random-forest@9m": 1.5, "random-forest@1h": 1.5},
        **{"constant@9m": 3.5, "constant@1h": 3.5},
    }


def test_a_score_is_the_mean_of_runs_whose_pipelines_and_limits_are_stored(finished):
    project, _ = finished
    runs = project.results("a", "folds.csv").loc["affairs", "random-forest@1h"]
    case = project.results("a").loc["affairs", "random-forest@1h"]
    assert (case.score, case.budget_seconds) == (pytest.approx(runs.score.mean()), 3600)
    seeds = [json.loads(text)["hyperparameters"]["random_state"] for text in runs.pipeline]
    assert seeds == [123, 124]
    settings = json.loads((project.folder / "a/run.json").read_text())["settings"]
    assert (settings["cores"], settings["memory_bytes"] > 1e8) == (1, True)


def test_dask_gives_the_same_scores_and_passes_the_gate(finished):
    project, _ = finished
    options = "--bench-budget 9m,1h --bench-runs 2 --bench-dir b --bench-baseline a"
    done = project.pytest(f"benchmarks -n dask {FLOORS} {options}")
    assert done.returncode == 0, done.text
    assert project.results("b").score.equals(project.results("a").score)


def test_a_table_that_cannot_be_had_does_not_stop_the_panel(project, tmp_path):
    (tmp_path / "pmlb").mkdir()
    (tmp_path / "pmlb/ionosphere.tsv.gz").write_text("damaged")
    done = project.pytest(
        "benchmarks/test_automl.py -rs --bench-panel full --bench-budget 5s --bench-dir a "
        "--bench-systems constant -k 'titanic or ionosphere'",
        HUGIML_CACHE=str(tmp_path),
    )
    assert "1 skipped, 119 deselected, 1 error" in done.text
    assert done.text.count("cannot be read") == 1
    skipped = json.loads((project.folder / "a/run.json").read_text())["skipped"]
    reasons = {entry["dataset"]: entry["reason"] for entry in skipped}
    assert str(tmp_path / "kaggle") in reasons["titanic"]
    assert "cannot be read" in reasons["ionosphere"]


def test_a_folder_of_the_other_protocol_is_left_alone(project):
    chosen = "--bench-datasets SpectorGrade --bench-dir a"
    assert project.pytest(f"benchmarks {chosen} --bench-models logistic-regression").returncode == 0
    before = project.results("a")
    done = project.pytest(f"benchmarks {chosen} --bench-resume --bench-budget 5s")
    assert (done.returncode, "holds a run of nested" in done.text) == (4, True)
    assert project.results("a").equals(before)


def test_a_system_varied_under_two_budgets_keeps_budget_and_variant_as_fields(project):
    project.write(
        "benchmarks/test_own.py",
        """
        from dataclasses import replace
        from sklearn.dummy import DummyClassifier

        def test_guessing(dataset, system, automl):
            factory = lambda *_: DummyClassifier(strategy="uniform", random_state=0)
            automl(dataset, replace(system, factory=factory))
        """,
    )
    chosen = "--bench-systems constant --bench-datasets affairs --bench-runs 1"
    done = project.pytest(f"benchmarks {chosen} --bench-budget 9m,1h --bench-dir a")
    assert done.returncode == 0, done.text
    case = project.results("a").loc["affairs", "constant@1h@test_guessing"]
    assert (case.budget_seconds, case.variant) == (3600, "test_guessing")
    steps = json.loads((project.folder / "a/summary.json").read_text())["macro_f1"]["budget_steps"]
    assert [step["system"] for step in steps] == ["constant", "constant@test_guessing"]
