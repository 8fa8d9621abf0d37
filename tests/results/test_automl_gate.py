from dataclasses import replace

import numpy as np
import pytest

from hugiml.gate.verdict import Thresholds, compare

SCORES = np.linspace(0.7, 0.9, 12)[:, np.newaxis] + [0, 0.01, -0.01]


def moved(first, rest=0.0):
    """The scores, with these changes to the first dataset's runs and to the others'."""
    return SCORES + np.vstack([np.broadcast_to(first, 3), np.broadcast_to(rest, (11, 3))])


def kinds(verdict):
    return {finding.kind for finding in verdict.findings} - {"time not gated"}


@pytest.fixture
def gate(automl_of):
    def verdict(after, before=SCORES, spent=1.0):
        runs = (
            automl_of({"s": scores.tolist()}, spent=spent, rows=2000) for scores in (before, after)
        )
        return compare(*runs, Thresholds())

    return verdict


@pytest.mark.parametrize(("datasets", "runs"), [(3, 3), (12, 3), (12, 1)])
def test_noise_rarely_fails_the_gate(gate, datasets, runs):
    noisy = SCORES + np.random.default_rng(0).normal(0, 0.02, (100, 2, 12, 3))
    assert sum(not gate(*pair[:, :datasets, :runs]).passed for pair in noisy) <= 7


@pytest.mark.parametrize("drop", [moved(-0.12) - SCORES, -0.025])
def test_a_real_drop_stands_out_from_noise(gate, drop):
    noisy = SCORES + np.random.default_rng(0).normal(0, 0.015, (40, 2, 12, 3))
    assert sum(kinds(gate(after + drop, before)) == {"regression"} for before, after in noisy) >= 38


def test_one_runs_jump_is_noise(gate):
    assert gate(moved([-0.08, 0, 0])).passed


@pytest.mark.parametrize("change", [-0.025, [-0.5, -5, -5e6], [-0.4, -0.4, 0], [-0.6, 0, 0]])
def test_a_steady_drop_or_an_uneven_collapse_fails_and_names_its_case(gate, change):
    found = gate(moved(change)).findings[0]
    assert (found.kind, found.cases) == ("regression", (("d0", "s"),))


def test_one_wild_gain_does_not_hide_a_drop_on_all_the_rest(gate):
    assert kinds(gate(moved(0, -0.01), before=moved(-500))) == {"regression", "improvement"}


def test_one_failed_run_breaks_the_gate(automl_of):
    before, after = (automl_of({"s": [[0.9] * 3, [0.8, r, 0.8]]}) for r in (0.8, "timeout"))
    verdict = compare(before, after, Thresholds())
    assert (verdict.passed, verdict.findings[0].reason) == (False, "failed (timeout): run 1 failed")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"budgets": {"1h": 3600.0}}, "the time budget changed from 30m to 1h"),
        ({"cores": 2}, "the number of cores changed from 1 to 2"),
        ({"runs": 5}, "the number of runs changed from 3 to 5"),
        ({"seed": 0}, "the seed changed from 123 to 0"),
    ],
)
def test_other_conditions_are_no_comparison_and_no_regression(automl_of, change, reason):
    before, after = automl_of({"s": SCORES}), automl_of({"s": SCORES - 0.2}, **change)
    verdict = compare(before, after, Thresholds())
    assert [(found.kind, found.reason) for found in verdict.findings] == [("broken", reason)]


def test_other_memory_and_other_labels_for_the_same_budgets_compare(automl_of):
    before = automl_of({"s@30m": SCORES, "s@60m": SCORES}, {"30m": 1800.0, "60m": 3600.0})
    after = automl_of({"s@30m": SCORES, "s@1h": SCORES}, {"30m": 1800.0, "1h": 3600.0})
    after = replace(after, settings=replace(after.settings, memory_bytes=2**31))
    verdict = compare(before, after, Thresholds())
    assert (verdict.passed, len(verdict.changes)) == (True, 24)


@pytest.mark.parametrize(("before", "timed", "passed"), [(0.5, 0, True), (0.1, 12, False)])
def test_time_is_gated_unless_the_baseline_spent_its_budget(automl_of, before, timed, passed):
    runs = (automl_of({"s": SCORES}, spent=spent) for spent in (before, 1.04))
    verdict = compare(*runs, Thresholds())
    assert (verdict.counts.timed, verdict.passed) == (timed, passed)
