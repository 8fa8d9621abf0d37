import json
import re
from dataclasses import replace
from statistics import fmean

import pytest

from hugiml.report import tables
from hugiml.report.diff import diff_lines
from hugiml.report.export import export
from hugiml.report.figures import figures
from hugiml.report.page import page
from hugiml.report.terminal import summary_lines
from hugiml.results import pipelines
from hugiml.results.merge import merge
from hugiml.results.summary import summarise


def lines_of(run):
    return summary_lines(run, summarise(run))


def prose(lines):
    return " ".join(" ".join(lines).split())


def with_runs(run, index, **fields):
    case = run.cases[index]
    run.cases[index] = replace(case, folds=[replace(fold, **fields) for fold in case.folds])
    return run


@pytest.fixture
def texts(tmp_path, no_drawing):
    """What a reader sees in the terminal, on the page, in Markdown and in LaTeX."""

    def of(run):
        summary = summarise(run)
        export(run, summary, tmp_path)
        html = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page(run, summary))
        latex = (path.read_text("utf-8") for path in tmp_path.glob("*.tex"))
        markdown = (tmp_path / "report.md").read_text("utf-8")
        return [prose(lines) for lines in (lines_of(run), [html], [markdown], latex)]

    return of


def test_each_metric_and_task_type_has_the_mean_of_its_own_datasets(automl_run):
    run = automl_run("30m")
    found = summarise(run).as_json()
    parts = {**found["macro_f1"]["scopes"], "regression": found["r2"]}
    assert list(parts) == ["binary", "multiclass", "regression"]
    for task, part in parts.items():
        cases = [
            c for c in run.cases if c.model == "flaml" and run.datasets[c.dataset].task == task
        ]
        assert part["mean_scores"]["flaml"] == pytest.approx(fmean(c.score for c in cases))


def test_every_format_has_the_conditions_phases_budgets_and_rule_in_automls_words(
    automl_run, texts
):
    for text in texts(automl_run("30m", "1h")):
        for expected in [
            "Budgets 30m and 1h; 3 runs per case, each with 1 core and 4.00 GiB of memory",
            "macro F1 on 3 multiclass datasets",
            "load s",
            "30m to 1h",
            "timeouts",
            "it ranks last on its dataset",
        ]:
            assert expected in text
        assert not re.findall(r"(?i)\b(?:models?|folds?|tune|inspection|grid)\b", text)


def test_the_methods_give_the_limits_that_are_enforced(automl_run, texts):
    methods = texts(automl_run("30m", "1h"))[1]
    for fact in ["1890 s and 540 s under 30m", "123 + r", "or in the predictions", "not clipped"]:
        assert fact in methods
    assert methods.count("kgpip: a search over boosters") == 1


def test_a_missing_datasets_instructions_are_shown_once(automl_run, texts):
    run = automl_run("30m", "1h")
    run.skipped = [{"dataset": "titanic", "model": m, "reason": "fetch it"} for m in run.models]
    for text in texts(run):
        assert (text.count("fetch it"), "titanic: fetch it" in text) == (1, True)


@pytest.mark.parametrize("score", [-9999.0, -3e7, -1e200])
def test_a_very_negative_r2_leaves_tables_and_plots_readable(automl_run, score):
    run = with_runs(automl_run("30m", "1h"), -1, score=score)
    assert max(map(len, lines_of(run))) <= 100
    view = summarise(run).metrics["r2"].whole
    assert view.comparison.leaderboard[-1].median_score > 0.7
    for name in ("time", "budget"):
        figure = figures(run, view)[name]
        assert min(figure.chart.axes.get_ylim()) > 0.7
        assert "Below the axis: forest@1h" in figure.caption


@pytest.mark.parametrize(
    ("pipeline", "shown"),
    [
        ({}, "did not tell"),
        ({"learner": "</script><img src=x>"}, "learner: </script><img src=x>"),
        ({"learner": {"a": [1]}, "steps": 3, "x": {"y": float("nan")}}, "x: y=nan"),
        ({"members": [{"learner": "A", "weight": 0.25}]}, "member: learner=A, weight=0.25"),
        ({"steps": ["a" * 10**7]}, "\n...\n"),
    ],
)
@pytest.mark.usefixtures("no_drawing")
def test_the_page_holds_any_pipeline_as_text(automl_run, pipeline, shown):
    run = with_runs(automl_run("30m"), 0, pipeline=pipeline)
    html = page(run, summarise(run))
    data = json.loads(re.search('application/json">(.*)</script>', html)[1])
    assert shown in data["cases"][0]["pipelines"][0][1]
    assert ("<img" in html, len(html) < 1e6) == (False, True)


def test_an_ensemble_is_not_shown_as_its_heaviest_member():
    forest = {"steps": ["scale"], "learner": "forest", "hyperparameters": {"depth": 3}}
    members = [forest | {"weight": 0.4}, *[{"learner": "knn", "weight": 0.3}] * 2]
    pipeline = forest | {"members": members}
    first, *others = pipelines.describe(pipeline).splitlines()
    assert first == pipelines.learner(pipeline) == "ensemble of 3: knn 60% and forest 40%"
    assert [line.partition(":")[0] for line in others] == ["member"] * 3
    assert pipelines.learner({"members": ["a", {"learner": "b"}]}) == "ensemble of 2: a and b"
    assert pipelines.learner(forest | {"members": members[:1]}) == "forest"
    assert pipelines.learners([pipeline, forest]) == [
        "ensembles of 1 to 3:",
        "forest 70%",
        "knn 30%",
    ]


def test_the_failure_counts_say_what_they_count(automl_run):
    run = automl_run("30m", systems=["a", "b"])
    run.cases[1] = replace(with_runs(run, 1, status="timeout").cases[1], status="timeout")
    assert tables.failure_counts(run).rows == [
        ["a", "0 of 9", "0 of 27", "0", "0", "0"],
        ["b", "1 of 9", "3 of 27", "0", "1 case, 3 runs", "0"],
    ]


@pytest.mark.parametrize("other", ["name", "estimator", "code", None])
def test_only_one_system_under_two_budgets_shows_what_a_longer_one_changes(automl_run, other):
    short = automl_run("30m", systems=["a"], datasets=1)
    long = automl_run("1h", systems=["b" if other == "name" else "a"], datasets=1)
    if other == "estimator":
        long.models["a"]["binary"] = replace(long.models["a"]["binary"], estimator="another")
    for run, code in [(short, "x"), (long, "y" if other == "code" else "x")]:
        run.cases = [replace(case, code_hash=code) for case in run.cases]
    run, _ = merge({"short": short, "long": long})
    view = summarise(run).views[0]
    assert bool(view.budget_steps) == ("budget" in figures(run, view)) == (other is None)


def test_a_run_in_which_everything_failed_is_reported(automl_run, fail, texts):
    run = automl_run("30m", "1h")
    for text in texts(fail(run, range(len(run.cases)))):
        assert "every case failed" in text


def test_diff_matches_systems_by_budget(automl_run):
    short, long, both = automl_run("30m"), automl_run("1h"), automl_run("30m", "1h")
    assert prose(diff_lines({"x": short, "y": long})).count("other budget") == 27
    assert "0 of 54 cases moved; 27 did not" in prose(diff_lines({"x": short, "y": both}))


@pytest.mark.parametrize(("waited", "warned"), [(None, False), (9.0, False), (11.0, True)])
def test_a_busy_machine_is_named(automl_run, waited, warned):
    run = automl_run("30m")
    run.cases = [replace(case, waiting_seconds=0) for case in run.cases]
    run.cases[0] = replace(run.cases[0], case_seconds=100, workers=1, waiting_seconds=waited)
    assert ("busy: 1 case waited" in prose(lines_of(run))) == warned
