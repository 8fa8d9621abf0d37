import json
import re
from dataclasses import replace
from statistics import fmean

import pytest

from hugiml.report.diff import diff_lines
from hugiml.report.drawing import Dot
from hugiml.report.export import export
from hugiml.report.figures import figures
from hugiml.report.page import page
from hugiml.report.terminal import summary_lines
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
def texts(tmp_path, monkeypatch):
    """What a reader sees in the terminal, on the page, in Markdown and in LaTeX."""
    monkeypatch.setattr("hugiml.report.drawing.Drawing.pdf", lambda drawing: b"")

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
        heights = [shape.at[1] for shape in figure.picture.shapes if isinstance(shape, Dot)]
        assert max(heights) - min(heights) > 100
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
def test_the_page_holds_any_pipeline_as_text(automl_run, pipeline, shown):
    run = with_runs(automl_run("30m"), 0, pipeline=pipeline)
    html = page(run, summarise(run))
    data = json.loads(re.search('application/json">(.*)</script>', html)[1])
    assert shown in data["cases"][0]["pipelines"][0][1]
    assert ("<img" in html, len(html) < 1e6) == (False, True)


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
