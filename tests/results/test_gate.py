from dataclasses import replace

import numpy as np
import pytest

from hugiml.errors import InputError
from hugiml.gate.verdict import Counts, Thresholds, compare, load_thresholds
from hugiml.report.gate import gate_markdown

SCORES = np.linspace(0.7, 0.95, 12)
QUIET = {"case_seconds": 2.0, "cpu_seconds": 1.8, "waiting_seconds": 0.0, "workers": 1}


@pytest.fixture
def run_of(run_of):
    """Each score stands for five equal folds of a large table."""

    def build(scores, **fields):
        folds = {m: [s if s in (None, ...) else [s] * 5 for s in row] for m, row in scores.items()}
        return run_of(folds, rows=2000, **fields)

    return build


@pytest.fixture
def baseline(run_of):
    return run_of({"a": SCORES, "b": SCORES}, **QUIET)


@pytest.fixture
def gate(baseline, run_of):
    """The verdict on a run in which only model a's scores and the given fields changed."""

    def verdict(a=SCORES, **fields):
        return compare(baseline, run_of({"a": a, "b": SCORES}, **QUIET | fields), Thresholds())

    return verdict


def kinds(verdict):
    return {finding.kind for finding in verdict.findings}


def named(verdict, kind):
    return {case for finding in verdict.findings if finding.kind == kind for case in finding.cases}


def on(*indices):
    return np.isin(np.arange(12), indices)


@pytest.mark.parametrize(
    "shift", [0, -1e-6, -0.001, -0.02 * on(3), 0.015 * (-1) ** np.arange(12) - 0.003]
)
def test_negligible_or_inconsistent_changes_pass_quietly(gate, shift):
    verdict = gate(SCORES + shift)
    assert (verdict.passed, verdict.findings, verdict.counts.timed) == (True, [], 24)


@pytest.mark.parametrize("shift", [0.05 * on(3), np.full(12, 0.01), 0.01 * on(*range(6))])
def test_a_drop_fails_and_a_rise_is_reported_and_both_name_their_cases(gate, shift):
    cases = {(f"d{i}", "a") for i in np.flatnonzero(shift)}
    worse, better = gate(SCORES - shift), gate(SCORES + shift)
    assert (worse.passed, kinds(worse), named(worse, "regression")) == (
        False,
        {"regression"},
        cases,
    )
    assert (better.passed, named(better, "improvement")) == (True, cases)


def test_a_gain_elsewhere_does_not_hide_a_drop(gate):
    assert named(gate(SCORES + np.where(on(0), -0.05, 0.03)), "regression") == {("d0", "a")}


@pytest.mark.parametrize(("drop", "gain"), [(0.019, 0.22), (0.003, 0.019), (0.003, 0.22)])
def test_one_gain_does_not_hide_eleven_small_drops(gate, drop, gain):
    assert len(named(gate(SCORES + np.where(on(0), gain, -drop)), "regression")) == 11


def test_one_gain_does_not_hide_three_small_drops(run_of):
    before, after = (run_of({"a": s[:4]}) for s in (SCORES, SCORES + np.where(on(0), 0.2, -0.01)))
    assert len(named(compare(before, after, Thresholds()), "regression")) == 3


def test_rounding_noise_does_not_make_one_small_drop_consistent(run_of):
    before, after = run_of({"a": SCORES[:6]}), run_of({"a": (SCORES - 1e-6 - 0.019 * on(0))[:6]})
    assert compare(before, after, Thresholds()).passed


def test_three_datasets_are_enough_to_agree(run_of):
    before, after = run_of({"a": SCORES[:3]}), run_of({"a": SCORES[:3] - 0.01})
    assert len(named(compare(before, after, Thresholds()), "regression")) == 3


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"a": [None, *SCORES[1:]]}, "Boom: bad"),
        ({"a": [float("nan"), *SCORES[1:]]}, "no finite score"),
        ({"a": [..., *SCORES[1:]]}, "vanished"),
        ({"a": [*SCORES, None]}, "Boom: bad"),
        ({"data_hash": "other"}, "data changed"),
        ({"folds_hash": "other"}, "folds changed"),
        ({"metric": "r2"}, "metric changed"),
    ],
)
def test_a_broken_comparison_fails_but_is_no_regression(gate, change, reason):
    verdict = gate(**change)
    assert (verdict.passed, kinds(verdict)) == (False, {"broken"})
    assert reason in verdict.findings[0].reason


@pytest.mark.parametrize("change", [{"complete": False}, {"cases": []}, {"protocol": "automl"}])
def test_an_unfit_run_or_baseline_never_passes(baseline, change):
    unfit = replace(baseline, deselected=[{"dataset": "*", "model": "*"}], **change)
    for verdict in compare(baseline, unfit, Thresholds()), compare(unfit, baseline, Thresholds()):
        assert not verdict.passed
        assert "regression" not in kinds(verdict)


@pytest.mark.parametrize(
    ("deselected", "skipped", "passed"),
    [
        ("d0 a", False, True),
        ("* a", False, True),
        ("d0 *", False, True),
        ("* *", False, True),
        ("d1 *", False, False),
        ("* b", False, False),
        ("* *", True, False),
    ],
)
def test_only_deselection_excuses_an_absent_case(baseline, deselected, skipped, passed):
    run = replace(baseline, cases=baseline.cases[1:])
    run.deselected = [dict(zip(["dataset", "model"], deselected.split(), strict=True))]
    run.skipped = [{"dataset": "d0", "model": "a", "reason": "no library"}] * skipped
    assert compare(baseline, run, Thresholds()).passed == passed


@pytest.mark.parametrize(
    ("wall", "cpu", "waiting", "expected"),
    [
        pytest.param(6.0, 5.8, 0.0, {"regression"}, id="three times the work"),
        pytest.param(6.0, 1.8, 0.0, {"regression"}, id="sleeping"),
        pytest.param(24.0, 5.6, 17.0, {"regression"}, id="more work under load"),
        pytest.param(12.5, 1.9, 5.6, {"regression"}, id="sleeping under load"),
        pytest.param(8.0, 2.0, 5.5, set(), id="load"),
        pytest.param(40.0, 2.5, 34.0, {"time not gated"}, id="extreme load"),
        pytest.param(6.0, 1.9, None, {"time not gated"}, id="load that is not measured"),
        pytest.param(6.0, 5.8, None, {"regression"}, id="more work, load not measured"),
        pytest.param(0.5, 0.4, 0.0, {"improvement"}, id="faster"),
    ],
)
def test_a_slowdown_is_told_from_load(gate, wall, cpu, waiting, expected):
    assert kinds(gate(case_seconds=wall, cpu_seconds=cpu, waiting_seconds=waiting)) == expected


def test_one_starved_worker_among_several_is_no_regression(run_of):
    before = run_of({"a": [0.9]}, case_seconds=2.0, cpu_seconds=5.7, waiting_seconds=0.0, workers=3)
    after = run_of({"a": [0.9]}, case_seconds=8.0, cpu_seconds=5.7, waiting_seconds=6.0, workers=3)
    assert kinds(compare(before, after, Thresholds())) == {"time not gated"}


@pytest.mark.parametrize("change", [{"workers": 2}, {"machine": "arm"}, {"case_seconds": None}])
def test_time_that_does_not_compare_is_said_not_to_be_gated(gate, change):
    verdict = gate(**{"case_seconds": 60.0, "cpu_seconds": 60.0} | change)
    assert (verdict.passed, verdict.counts.timed, len(named(verdict, "time not gated"))) == (
        True,
        0,
        24,
    )


@pytest.mark.parametrize(("seconds", "passed"), [(2.0, True), (2.1, True), (60.0, False)])
def test_a_reused_time_is_not_called_gated_but_a_resume_does_not_clear_it(gate, seconds, passed):
    verdict = gate(reused=True, case_seconds=seconds, cpu_seconds=seconds)
    assert (verdict.passed, verdict.counts) == (passed, Counts(refitted=0, reused=24, timed=0))
    assert "time on none. Cases: 0 refitted, 24 reused." in gate_markdown(verdict)


@pytest.mark.parametrize(("cases", "passed"), [(1, True), (12, False)])
def test_the_floor_spares_one_quick_case_but_not_many(run_of, cases, passed):
    before, after = (run_of({"a": SCORES[:cases]}, case_seconds=s) for s in (0.1, 0.3))
    assert compare(before, after, Thresholds()).passed == passed


def test_thresholds_come_from_the_nearest_pyproject_and_are_applied(tmp_path, baseline, run_of):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "pyproject.toml").write_text("[tool.hugiml.gate]\ncase_drop = 0.001")
    (tmp_path / "a/pyproject.toml").write_text("[tool.hugiml.gate]\ncase_drop = inf")
    run = run_of({"a": SCORES - 0.005 * on(0), "b": SCORES})
    assert not compare(baseline, run, load_thresholds(tmp_path)).passed
    assert load_thresholds(tmp_path / "a/b") == Thresholds(case_drop=float("inf"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate.case-drop = 0.1", "Did you mean 'case_drop'"),
        ("gates.alpha = 0.1", "Did you mean 'gate'"),
        ("gate = 1", "must be a table"),
        ("gate.case_drop = nan", "case_drop must be"),
        ("gate.case_drop = '0.1'", "case_drop must be"),
        ("gate.time_ratio = 0.5", "at least 1"),
        ("gate.alpha = 5", "between 0 and 1"),
        ("gate.alpha =", "line 2"),
    ],
)
def test_bad_thresholds_are_refused(tmp_path, text, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.hugiml]\n{text}\n")
    with pytest.raises(InputError, match=message):
        load_thresholds(tmp_path)
