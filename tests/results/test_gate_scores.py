"""The gate's rules on scores: what a table can show, any metric, and the secondary scores."""

from dataclasses import replace

import numpy as np
import pytest

from hugiml.gate.verdict import Thresholds, compare
from hugiml.report.gate import gate_markdown
from hugiml.results.records import MetricRecord

FOLDS = np.array([0.8, 0.82, 0.79, 0.81, 0.78])


@pytest.fixture
def gate(run_of):
    def verdict(before, after, rows=2000, metric="roc_auc", better="higher", **fields):
        runs = [run_of({"m": [folds]}, rows, metric=metric, **fields) for folds in (before, after)]
        for run in runs:
            run.metrics = {metric: MetricRecord(better)}
        return compare(*runs, Thresholds())

    return verdict


def told(verdict):
    return {f.kind: f.reason for f in verdict.findings if f.kind != "time not gated"}


@pytest.mark.parametrize(
    ("rows", "drop", "passed"),
    [
        (32, 0.08, True),
        (32, [0.3, 0, -0.1, 0.4, 0], True),
        (32, 0.15, False),
        (32, [0.3, 0, 0.4, 0.5, 0.1], False),
        (2000, 0.025, False),
        (2000, [0.5, 0, 0, 0, 0], False),
    ],
)
def test_a_drop_fails_only_where_the_table_can_show_it(gate, rows, drop, passed):
    assert gate(FOLDS, FOLDS - drop, rows).passed == passed


@pytest.mark.parametrize(("test_rows", "passed"), [(100, True), (1000, False)])
def test_a_single_split_shows_what_its_test_rows_can(run_of, test_rows, passed):
    before, after = (run_of({"m": [score]}, 5000) for score in (0.8, 0.75))
    after.datasets["d0"] = replace(after.datasets["d0"], test_rows=test_rows)
    assert compare(before, after, Thresholds()).passed == passed


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("metric", "better"), [("rmse", "lower"), ("cost", "lower")])
def test_a_metric_with_units_is_judged_alike_in_any_unit(gate, unit, metric, better):
    def verdict(factor):
        return gate(FOLDS * unit, FOLDS * unit * factor, metric=metric, better=better)

    assert told(verdict(1.01)) == {}
    assert told(verdict(1.05))["regression"].startswith(f"{metric} rose by 5.0%")
    assert told(verdict(0.95))["improvement"].startswith(f"{metric} fell by 5.0%")
    assert "+5.0%" in gate_markdown(verdict(1.05))


def test_a_negative_score_with_units_is_worse_when_it_falls(gate):
    assert list(told(gate(FOLDS * -100, FOLDS * -120, metric="profit"))) == ["regression"]


def test_a_loss_without_units_is_judged_by_its_difference(gate):
    assert gate(FOLDS / 100, FOLDS / 50, metric="log_loss", better="lower").passed
    assert not gate(FOLDS, FOLDS + 0.03, metric="log_loss", better="lower").passed


def with_scores(run, positive="yes", **scores):
    [case] = run.cases
    case.folds[:] = [replace(fold, other_scores=scores) for fold in case.folds]
    run.datasets["d0"] = replace(run.datasets["d0"], positive_class=positive)
    return run


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ({"f1": 0.75, "brier": 0.15}, None),
        ({"f1": 0.99, "brier": 0.01}, None),
        ({"f1": 0.2, "brier": 0.1}, "f1 0.8000 -> 0.2000"),
        ({"f1": 0.8, "brier": 0.25}, "brier 0.1000 -> 0.2500"),
        ({"f1": 0.8}, "brier can no longer be computed"),
    ],
)
def test_secondary_scores_must_not_collapse_while_the_main_one_stands(run_of, after, reason):
    old, new = (run_of({"m": [FOLDS]}, 500) for _ in range(2))
    verdict = compare(with_scores(old, f1=0.8, brier=0.1), with_scores(new, **after), Thresholds())
    assert told(verdict).get("regression") == (reason and f"secondary scores collapsed: {reason}")
    assert compare(old, new, Thresholds(secondary_drop=np.inf)).passed


@pytest.mark.parametrize(("positive", "kinds"), [(None, []), ("no", ["broken"])])
def test_scores_of_another_positive_class_are_never_set_side_by_side(run_of, positive, kinds):
    old, new = (run_of({"m": [FOLDS]}, 500) for _ in range(2))
    verdict = compare(with_scores(old, positive, f1=0.9), with_scores(new, f1=0.2), Thresholds())
    assert list(told(verdict)) == kinds


def test_the_rounding_errors_of_an_exact_fit_are_no_change(run_of):
    old, new = (run_of({"m": [FOLDS]}, 500) for _ in range(2))
    runs = with_scores(old, r2=1.0, rmse=1e-15), with_scores(new, r2=1.0, rmse=3e-15)
    assert told(compare(*runs, Thresholds())) == {}


@pytest.mark.parametrize(("drop", "passed"), [(0.005, True), (0.1, False)])
def test_an_unchanged_model_whose_scores_move_is_named_and_still_gated(gate, drop, passed):
    verdict = gate(FOLDS, FOLDS - drop, recipe_hash="same")
    assert (verdict.passed, "without a seed" in told(verdict)["does not repeat"]) == (passed, True)
    assert told(gate(FOLDS, FOLDS, recipe_hash="same")) == {}


def test_a_models_datasets_agree_across_metrics(run_of):
    old, new = (run_of({"m": [folds] * 4}, 500) for folds in (FOLDS, FOLDS - 0.01))
    for run in old, new:
        run.cases[2:] = [replace(case, metric="r2") for case in run.cases[2:]]
    reason = told(compare(old, new, Thresholds()))["regression"]
    assert reason.startswith("scores got worse on 4 of 4 datasets, by 0.0100")
