"""Every output says what its scores mean: their direction, class, tuning and times."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from hugiml import Model, compare
from hugiml.api.finished_run import FinishedRun
from hugiml.report import curves, tables
from hugiml.report.blocks import Figures, Strong
from hugiml.report.charts import PALETTE
from hugiml.report.figures import figures
from hugiml.report.page import page
from hugiml.report.terminal import summary_lines
from hugiml.results.predictions import predictions_of
from hugiml.results.records import MetricRecord
from hugiml.results.store import read_run
from hugiml.results.summary import summarise


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run on one table, whose positive class is the first of its two."""
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=200), rng.uniform(0.5, 2, 200)
    y = np.where(x + rng.normal(size=200) > 1, "fraud", "legit")
    models = [
        Model("_linear", LogisticRegression(), {"C": [0.1, 1, 10]}),
        Model("svm", LinearSVC(), {}),
    ]
    folder = tmp_path_factory.mktemp("run")
    table = pd.DataFrame({"x": x, "w": weight, "y": y})
    compare(models, table, target="y", weight="w", dir=folder)
    return folder


def data_of(run):
    return json.loads(re.search('application/json">(.*)</script>', page(run, summarise(run)))[1])


@pytest.mark.usefixtures("no_drawing")
def test_every_output_names_the_class_the_weights_and_the_tuned_metric(hugiml, folder):
    status, terminal = hugiml("report", str(folder), "--metric=f1", "--output=out", "-v")
    files = ("report.html", "export/report.md", "export/report.tex")
    for text in [terminal, *(Path("out", name).read_text("utf-8") for name in files)]:
        for fact in ["Positive class: fraud.", "weighted on", "tuned by AUC.", "candidates"]:
            assert fact in " ".join(text.split())
    assert "tuned by AUC." in Path("out/report.html").read_text("utf-8").partition(">Methods<")[2]
    entry = json.loads(Path("out/summary.json").read_text())["f1"]
    assert (status, [*entry["positive_classes"].values()]) == (0, ["fraud"])
    assert (entry["tuned_by"], entry["test"]) == (["roc_auc"], "corrected_t")
    assert {row["model"]: row["candidates"] for row in entry["leaderboard"]} == {
        "_linear": 3,
        "svm": 1,
    }
    drawn = {path.stem.split("-", 2)[2] for path in Path("out/export").glob("curves-*.svg")}
    assert drawn == {"roc", "precision-recall", "calibration"}
    assert hugiml("report", str(folder), "--curves", "nope", "--output=other")[0] == 4


def test_the_curves_are_of_the_positive_class_and_have_the_runs_areas(folder):
    run = read_run(folder)
    for case in run.cases:
        drawn = curves.curves_of(list(predictions_of(run, case).values()))
        precision = np.mean([fold.other_scores["average_precision"] for fold in case.folds])
        assert np.trapezoid(*drawn["roc"][::-1]) == pytest.approx(case.score, abs=0.01)
        assert drawn["precision-recall"][1][1:].mean() == pytest.approx(precision, abs=0.01)
        assert ("calibration" in drawn) == (case.model != "svm")
    html = (folder / "report.html").read_text("utf-8")
    assert (html.count(">_linear</text>") > 3, "legit" in html) == (True, False)


def test_a_run_without_its_predictions_still_has_a_report(folder, tmp_path):
    [section] = curves.default_curves(replace(read_run(folder), folders=(tmp_path,)), 1)
    assert not any(isinstance(block, Figures) for block in section.blocks)
    assert "has no stored predictions" in section.blocks[0].text


@pytest.mark.parametrize(("better", "best"), [("higher", "m0"), ("lower", "m2")])
@pytest.mark.usefixtures("no_drawing")
def test_the_best_is_marked_by_the_metrics_direction(made_up_run, better, best):
    run = made_up_run(12, 3)
    run.metrics = {"own": MetricRecord(better)}
    run.cases = [
        replace(c, metric="own", folds=[replace(f, score=9 - int(c.model[1])) for f in c.folds])
        for c in run.cases
    ]
    view = summarise(run).views[0]
    scores = tables.scores(run, view)
    marked = {scores.header[i] for r in scores.rows for i, c in enumerate(r) if type(c) is Strong}
    assert (view.comparison.order[0], marked) == (best, {best})
    assert data_of(run)["losses"] == (["own"] if better == "lower" else [])
    # Each model is larger than the last, so only under a loss is each worth its size.
    dots = figures(run, view)["size"].chart.axes.collections[0]
    hollow = [*map(to_hex, dots.get_facecolors())].count(PALETTE["paper"])
    assert hollow == (0 if better == "lower" else 2)


def test_a_shortened_tuning_time_is_marked_and_moves_no_leaderboard_or_figure(made_up_run):
    plain = made_up_run(12, 2)
    quick = {"search": "shared-forest", "tune_seconds": 0.01}
    cases = [
        replace(c, folds=[replace(f, **quick) for f in c.folds]) if c.model == "m1" else c
        for c in plain.cases
    ]
    run = replace(plain, cases=cases)
    summary = summarise(run)
    assert summary_lines(run, summary) == summary_lines(plain, summarise(plain))
    times = [figures(r, summarise(r).views[0])["time"].chart.svg() for r in (run, plain)]
    assert times[0] == times[1]
    rows = summary.as_json()["roc_auc"]["leaderboard"]
    assert [row["tuning_shortened"] for row in rows] == [False, True]
    assert "<td>0.300</td>" in (html := page(run, summary))
    assert "<td>†0.010</td>" in html
    data = data_of(run)
    assert {"tune s", "wall s"} <= set(data["unranked"])
    assert [("†0.010" in case["texts"]) for case in data["cases"][:2]] == [False, True]


def test_python_retests_and_places_as_the_command_does(folder):
    run = FinishedRun(read_run(folder))
    entry = run.retest(control="svm", rope="5%").summary["roc_auc"]
    assert (entry["control"], entry["rope"]) == ("svm", {"width": 0.05, "relative": True})
    assert run.retest(rope="5%").retest(control="svm").summary["roc_auc"] == entry
    assert run.summary["roc_auc"]["control"] is None
    with pytest.raises(ValueError, match="table: no published dataset has this task id or name"):
        run.place("tabarena")
