"""Several budgets in one run: their limits, names, merging and summary."""

import pytest

from hugiml.automl.budgets import grace_seconds, prediction_seconds
from hugiml.errors import InputError
from hugiml.results.merge import merge
from hugiml.results.store import read_run, save_run
from hugiml.results.summary import control_names, summarise

HOUR, BOTH = {"1h": 3600.0}, {"30m": 1800.0, "1h": 3600.0}
LOW, HIGH = [[0.5] * 3, [0.6] * 3, [0.7] * 3], [[0.6] * 3, [0.8] * 3, [0.7] * 3]


def entry(run):
    return summarise(run).as_json()["macro_f1"]


def test_the_limits_are_a_share_of_the_budget_and_at_least_two_seconds():
    assert [(grace_seconds(s), prediction_seconds(s)) for s in (1, 1800)] == [(2, 2), (90, 450)]


def test_runs_of_one_budget_each_merge_into_the_run_of_both(automl_of, tmp_path):
    short, long = automl_of({"a": LOW, "b": HIGH}), automl_of({"a": HIGH}, HOUR, control="a")
    short.skipped = [{"dataset": "d9", "model": "b", "reason": "not supplied"}]
    save_run(merge({"y": long, "x": short})[0], tmp_path)
    merged = read_run(tmp_path)
    whole = automl_of({"a@1h": HIGH, "a@30m": LOW, "b@30m": HIGH}, BOTH, control="a@1h")
    assert (merged.cases, entry(merged)) == (whole.cases, entry(whole))
    assert merged.skipped[0]["model"] == "b@30m"
    assert all(merged.options_of(case) == whole.options for case in merged.cases)


def test_a_merged_run_merges_again_and_a_systems_own_at_sign_stays(automl_of):
    first, _ = merge({"x": automl_of({"a@v2": LOW}), "y": automl_of({"a@v2": HIGH}, HOUR)})
    again, _ = merge({"m": first, "z": automl_of({"b": LOW}, {"60m": 3600.0})})
    assert {case.model for case in again.cases} == {"a@v2@30m", "a@v2@1h", "b@1h"}


def test_equal_seconds_under_two_labels_are_one_budget(automl_of):
    merged, _ = merge({"x": automl_of({"a": LOW}, HOUR), "y": automl_of({"b": LOW}, {"60m": 3600})})
    assert (merged.settings.budgets, entry(merged)["groups"]) == (HOUR, [["a", "b"]])


@pytest.mark.parametrize(
    ("setting", "message"),
    [("cores", "numbers of cores: x"), ("runs", "numbers of runs on d0"), ("seed", "seeds on d0")],
)
def test_runs_that_treat_systems_differently_are_refused(automl_of, setting, message):
    with pytest.raises(InputError, match=message):
        merge({"x": automl_of({"a": LOW}), "y": automl_of({"b": LOW}, **{setting: 7})})


@pytest.mark.parametrize(("setting", "rows"), [("memory_bytes", LOW), ("seed", [...] * 3 + LOW)])
def test_a_harmless_difference_is_said_and_kept(automl_of, setting, rows):
    runs = {"x": automl_of({"a": LOW}), "y": automl_of({"b": rows}, **{setting: 7})}
    merged, [note] = merge(runs)
    assert getattr(merged.settings, setting) == [7, getattr(runs["x"].settings, setting)]
    assert "y has 7" in note


@pytest.mark.parametrize(
    ("second", "asked", "control"),
    [("kgpip", "a", "a@1h"), ("b", "b", "b@1h"), ("b", "b@30m", "b@30m")],
)
def test_the_control_is_a_systems_longest_budget_even_if_worse(automl_of, second, asked, control):
    scores = {"a@30m": HIGH, "a@1h": LOW, f"{second}@1h": LOW, f"{second}@30m": HIGH}
    run = automl_of(scores, BOTH, control=asked)
    assert entry(run)["control"] == control
    assert {second, control} < set(control_names(run))


@pytest.mark.parametrize(("short", "long", "sign"), [(LOW, HIGH, 1), (HIGH, LOW, -1)])
def test_a_budget_step_is_always_from_the_shorter_to_the_longer(automl_of, short, long, sign):
    run = automl_of({"a@1h": long, "a@30m": short, "b@1h": LOW}, BOTH)
    [step] = entry(run)["budget_steps"]
    assert (step["system"], step["shorter"], step["longer"]) == ("a", "30m", "1h")
    assert step["after"] - step["before"] == pytest.approx(0.1 * sign)
    assert step["interval"] is None  # three datasets are too few
    assert (step["wins"] - step["losses"], step["ties"]) == (2 * sign, 1)


def test_failures_are_counted_by_case_and_by_run(automl_of):
    rows = [[0.5, "timeout", "crash"], ["error"] * 3, [0.5, float("nan"), 0.5], [0.5] * 3]
    assert entry(automl_of({"a": rows}))["outcomes"]["a"] == {
        "cases": {"ok": 1, "error": 2, "timeout": 1, "crash": 0},
        "runs": {"ok": 6, "error": 4, "timeout": 1, "crash": 1},
    }
