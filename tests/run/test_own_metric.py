"""Two definitions of a metric are never compared under its one name."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from hugiml import Metric, Model, compare
from hugiml.errors import InputError
from hugiml.metrics import Classes
from hugiml.metrics.probe import probe_scores, probes_differ
from hugiml.results.merge import merge
from hugiml.results.store import read_run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hugiml.report.write_reports", lambda *_: None)


def cost(y, predicted):
    return float(os.environ.get("PRICE", "10")) * np.mean(y != predicted)


def reworded(y, predicted):
    return 10 - 10 * np.mean(y == predicted)


def run(folder, model="a", function=cost, **options):
    X, y = make_classification(40, 4, flip_y=0.3, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    options |= {"metric": Metric("cost", function, "lower", "labels"), "outer_folds": 2}
    return compare(Model(model, GaussianNB()), table, target="y", dir=folder, **options)


def test_a_cheaper_metric_breaks_the_gate_and_a_reworded_one_does_not(monkeypatch):
    run("base")
    assert run("same", function=reworded, baseline="base").gate.passed
    monkeypatch.setenv("PRICE", "1")
    with pytest.warns(UserWarning, match="(?i)gate"):
        gate = run("cheap", baseline="base", reuse="base").gate
    assert gate.findings[0].reason == "the definition of the metric changed since the baseline"


def test_a_merge_is_refused_until_both_runs_are_scored_alike(monkeypatch):
    first = run("first")
    monkeypatch.setenv("PRICE", "1")
    run("second", "b")
    second = read_run(Path("second"))
    with pytest.raises(InputError, match="same definition of the metric"):
        merge({"first": read_run(Path("first")), "second": second})
    first.rescore(Metric("cost", cost, "lower", "labels")).save("again")
    merged, _ = merge({"again": read_run(Path("again")), "second": second})
    assert merged.cases[0].score == merged.cases[1].score


def test_a_resume_sets_the_old_metrics_cases_aside(monkeypatch):
    run("run")
    monkeypatch.setenv("PRICE", "1")
    old, new = run("run", "b", resume=True).results.itertuples()
    assert (old.dataset[:6], new.dataset) == ("table@", "table")
    assert old.score == pytest.approx(10 * new.score)


def test_a_rescored_run_is_not_resumed():
    run("run").rescore("accuracy").save("rescored")
    with pytest.raises(InputError, match="holds a rescored run"):
        run("rescored", resume=True)


@pytest.mark.parametrize(
    ("needs", "labels"), [("values", None), ("proba", [0, 1]), ("scores", [0, 1, 2])]
)
def test_every_kind_of_output_is_probed(needs, labels):
    def probe(cap):
        metric = Metric("m", lambda y, output: np.minimum(output, cap).mean(), "lower", needs)
        return probe_scores(metric, labels and Classes.of(labels))

    assert probes_differ(probe(0.8), probe(0.9))
    assert not probes_differ(probe(0.8), probe(0.8 + 1e-12))


@pytest.mark.parametrize(
    "function", [lambda y, p: 1 / 0, lambda y, p: int.from_bytes(os.urandom(6))]
)
def test_a_metric_that_raises_or_is_random_proves_nothing(function):
    assert probe_scores(Metric("m", function, "lower", "values"), None) == [None] * 3
