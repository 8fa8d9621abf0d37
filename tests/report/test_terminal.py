import re
from dataclasses import replace

import pytest

from hugiml.gate.verdict import Thresholds, compare
from hugiml.report.gate import gate_lines, gate_markdown
from hugiml.report.terminal import brief_lines, summary_lines
from hugiml.results.summary import summarise, with_control


def lines_of(run):
    return summary_lines(run, summarise(run))


def prose(run):
    return " ".join(" ".join(lines_of(run)).split())


def rescored(run, score):
    cases = [
        replace(case, folds=[replace(f, score=score(case)) for f in case.folds])
        for case in run.cases
    ]
    return replace(run, cases=cases)


@pytest.mark.parametrize("models", [2, 5, 6, 11, 30])
def test_long_names_fit_100_columns_and_stay_distinct(made_up_run, fail, models):
    names = [
        f"a-very-long-name-{i:02}-for-a-model-that-goes-on-and-on-and-on" for i in range(models)
    ]
    lines = lines_of(fail(made_up_run(30, names), [0]))
    assert max(map(len, lines)) <= 100
    assert len({line.split()[0] for line in lines[4 : 4 + models]}) == models


@pytest.mark.parametrize(
    ("datasets", "models", "expected"),
    [
        (0, 0, "0 cases"),
        (5, 1, "only one model"),
        (1, 3, "AUC on 1 dataset "),
        (6, 3, "with 3 models, Holm's correction needs at least 7"),
        (8, 5, "with 5 models, Holm's correction needs at least 9"),
        (30, 2, "No Friedman test"),
        (30, 2, "m0 beats m1."),
        (100, 3, "m0 beats m1 and m2; m1 beats m2."),
        (30, 3, "AUC on 15 synthetic datasets"),
    ],
)
def test_the_summary_says_what_can_be_said(made_up_run, datasets, models, expected):
    assert expected in prose(made_up_run(datasets, models))


def test_ties_and_total_failure_are_told_apart(made_up_run, fail):
    assert "Overall: No difference" in prose(rescored(made_up_run(), lambda case: 0.5))
    failed = prose(fail(made_up_run(), range(60)))
    assert "Overall: Nothing to compare: every case failed" in failed
    assert "Friedman" not in failed


def test_what_is_missing_is_named(made_up_run, fail):
    run = fail(made_up_run(), [0, 5])
    run.complete, run.cases = False, run.cases[:-1]
    run.skipped = [{"dataset": f"d{i}", "model": "ebm", "reason": "no library"} for i in range(12)]
    for expected in [
        "made-up scores",
        "INCOMPLETE",
        "m0 on d0 and d1 (error): ValueError: no good",
        "ebm on 12 datasets: no library",
        "not every model ran on them: d11",
        "Every model has a score on 9 datasets",
    ]:
        assert expected in prose(run)


def with_scores(made_up_run, scores):
    run = made_up_run(len(next(iter(scores.values()))), list(scores))
    return rescored(run, lambda case: scores[case.model][int(case.dataset[1:])])


def screen(run, **options):
    return " ".join(" ".join(brief_lines(run, summarise(run), **options)).split())


HIGH, LOW, MIXED = [0.8] * 12, [0.5 + i / 100 for i in range(12)], [0.9, 0.7, 0.72] * 4
# b wins 22 datasets by a hair and loses 20 by far: it has the better rank, and the worse test.
HAIR = [0.701] * 22 + [0.3 - i / 100 for i in range(20)]


@pytest.mark.parametrize(
    ("scores", "control", "expected"),
    [
        (
            {"a": HIGH, "b": MIXED, "c": LOW},
            None,
            "a has the best mean rank over 12 datasets. It is significantly better than c; its "
            "lead over b could be chance.",
        ),
        ({"a": HIGH, "b": LOW, "c": LOW}, None, "significantly better than every other model."),
        ({"a": HIGH, "b": HIGH, "c": LOW}, None, "a and b share the best mean rank"),
        ({"a": HIGH[:5], "b": LOW[:5]}, None, "could be chance, as there are too few datasets"),
        (
            {"a": HIGH, "b": MIXED, "c": LOW},
            "b",
            "datasets. Its lead over b could be chance (only the pairs of the control, b, are",
        ),
        (
            {"a": [0.7] * len(HAIR), "b": HAIR},
            None,
            "b has the best mean rank over 42 datasets. It is significantly worse than a.",
        ),
    ],
)
def test_the_short_screen_opens_with_what_the_tests_say_of_the_leader(
    made_up_run, scores, control, expected
):
    text = screen(with_control(with_scores(made_up_run, scores), control))
    assert expected in text.partition("AUC on")[0]


def test_the_leaderboard_has_each_models_corrected_p_against_the_first(made_up_run):
    run = with_scores(made_up_run, {"a": HIGH, "b": MIXED, "c": LOW})
    rows = {line.split()[0]: line.split()[-1] for line in brief_lines(run, summarise(run)) if line}
    # Twelve wins out of twelve, on both sides, times three pairs.
    assert (rows["c"], rows["b"][0]) == (f"*{3 * 2 / 2**12:.4f}", "0")


@pytest.mark.parametrize(("models", "width", "most"), [(5, 80, 18), (30, 80, 28), (5, 40, 36)])
def test_the_short_screen_fits_and_names_every_model(made_up_run, models, width, most):
    run = made_up_run(30, models)
    lines = brief_lines(run, summarise(run), width)
    assert (len(lines) <= most, max(map(len, lines)) <= width) == (True, True)
    assert {case.model for case in run.cases} <= set(re.findall(r"m\d+", " ".join(lines)))


def test_the_short_screen_keeps_what_could_mislead(made_up_run, fail):
    run = fail(made_up_run(), [0, 5])
    run.complete, run.cases = False, run.cases[:-1]
    run.skipped = [{"dataset": f"d{i}", "model": "ebm", "reason": "no library"} for i in range(12)]
    text = screen(run)
    assert text.startswith("INCOMPLETE")
    for expected in ["Failed: m0 on d0 and d1", "ebm on 12 datasets", "ran on them: d11"]:
        assert expected in text
    assert (text.count("no good"), screen(run, causes=False).count("no good")) == (1, 0)


def test_names_cannot_steer_the_terminal(awkward_run):
    verdict = compare(awkward_run, awkward_run, Thresholds())
    assert "".join(
        [*lines_of(awkward_run), screen(awkward_run), *gate_lines(verdict)]
    ).isprintable()


def test_a_large_verdict_fits_the_terminal_and_a_pull_request(made_up_run):
    baseline = made_up_run([f"a-dataset-with-a-long-name-{i}" for i in range(100)], 11)
    verdict = compare(baseline, rescored(baseline, lambda case: case.score / 2), Thresholds())
    lines = gate_lines(verdict)
    assert lines[0].startswith("Gate FAILED: regression")
    assert max(map(len, lines)) <= 100
    assert len(gate_markdown(verdict)) < 65_536


def test_a_lone_model_shows_its_scores_by_each_metric(made_up_run):
    run = made_up_run(4, 1)
    run.cases[:2] = [replace(case, metric="accuracy") for case in run.cases[:2]]
    text = "\n".join(brief_lines(run, summarise(run)))
    for cases in (run.cases[:2], run.cases[2:]):
        assert f"{(cases[0].score + cases[1].score) / 2:.4f}" in text


def test_a_model_without_scores_is_not_said_to_have_some(made_up_run, fail):
    run = made_up_run(4, 3)
    broken = [i for i, case in enumerate(run.cases) if case.model == "m2"]
    assert "Every tested model has a score on 3" in prose(fail(run, [0, *broken]))
