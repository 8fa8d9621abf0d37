"""What decides a verdict, and what must not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hugiml.report.figures import figures
from hugiml.report.terminal import summary_lines
from hugiml.results.records import FoldRecord, MetricRecord, Settings
from hugiml.results.summary import summarise, with_control
from hugiml.stats.rope import Rope


def shown(run):
    return " ".join(" ".join(summary_lines(run, summarise(run))).split())


def closing(run):
    return shown(run).partition("Overall:")[2]


def as_loss(run, metric="rmse", datasets=None, unit=1):
    """The same standings, with 1 - score as a loss on those datasets."""
    cases = [
        replace(c, metric=metric, folds=[replace(f, score=unit * (1 - f.score)) for f in c.folds])
        if datasets is None or c.dataset in datasets
        else c
        for c in run.cases
    ]
    return replace(run, cases=cases, metrics={metric: MetricRecord("lower", 0.0)})


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    values = rng.uniform(0.6, 0.9, 12) + rng.normal([[0.01], [0], [0], [-0.01]], 0.02, (4, 12))
    return dict(zip("abcd", values.tolist(), strict=True))


@pytest.fixture
def one_table(run_of):
    def build(folds, **facts):
        run = run_of({model: [0.5] for model in folds})
        run.cases = [
            replace(c, folds=[FoldRecord(i, score=s) for i, s in enumerate(folds[c.model])])
            for c in run.cases
        ]
        facts = {"train_rows": 80, "test_rows": 20, "split_kind": "random"} | facts
        run.datasets["d0"] = replace(run.datasets["d0"], **facts)
        return run

    return build


@pytest.mark.parametrize("ours", ["hugiml", "kgpip"])
def test_one_family_decides_and_no_model_is_the_control_by_default(run_of, ours):
    """Eight clean wins give p = 0.0078: enough among four pairs, and not among ten."""
    rivals = np.random.default_rng(0).uniform(0.5, 0.6, (4, 8))
    run = run_of({ours: [0.9] * 8} | dict(zip("abcd", rivals, strict=True)))
    entry = summarise(run).as_json()["roc_auc"]
    assert entry["control"] is None
    assert {(pair["differs"], pair["p_holm_control"]) for pair in entry["pairs"]} == {(False, None)}
    assert "beat" not in closing(run)
    run = with_control(run, ours)
    pairs = summarise(run).as_json()["roc_auc"]["pairs"]
    assert [pair["differs"] for pair in pairs] == [pair["a"] == ours for pair in pairs]
    assert f"pairs of the control ({ours}), {ours} beats" in closing(run)


def test_with_a_control_no_other_pair_is_said_to_differ(run_of):
    i = np.arange(12) / 1000
    run = with_control(run_of({"a": 0.8 + i, "b": 0.7 - i, "c": [0.5, 1] * 6}), "c")
    [a_b] = [p for p in summarise(run).views[0].comparison.pairs if "c" not in (p.a, p.b)]
    assert (a_b.p_holm < 0.05, a_b.differs, "beat" in closing(run)) == (True, False, False)


@pytest.mark.parametrize("survived", [0, 1, 5])
def test_a_model_that_mostly_fails_is_last_and_changes_nothing_else(run_of, scores, survived):
    before = summarise(run_of(scores)).as_json()["roc_auc"]
    run = run_of(scores | {"broken": [0.99] * survived + [None] * (12 - survived)})
    after = summarise(run).as_json()["roc_auc"]
    *others, last = after["leaderboard"]
    assert (last["model"], last["mean_rank"], last["failures"]) == ("broken", 5, 12 - survived)
    assert (last["mean_score"], others) == (None, before["leaderboard"])
    for key in ("friedman", "pairs", "groups", "n_datasets", "n_scored"):
        assert after[key] == before[key]
    assert "Last, for failing on most datasets: broken" in closing(run)


@pytest.mark.parametrize("failed", [1, 3, 6])
def test_a_few_failures_leave_the_others_means_and_tests_alone(run_of, scores, failed):
    def facts(run):
        entry = summarise(run).as_json()["roc_auc"]
        pairs = {
            frozenset([p["a"], p["b"]]): (p["p_value"], abs(p["mean_difference"]))
            for p in entry["pairs"]
            if "d" not in (p["a"], p["b"])
        }
        rows = {s["model"]: (s["mean_score"], s["interval"]) for s in entry["leaderboard"]}
        return rows.pop("d"), rows, pairs

    hardest = np.argsort(scores["d"])[:failed]
    gaps = [None if i in hardest else score for i, score in enumerate(scores["d"])]
    assert facts(run_of(scores | {"d": gaps})) == ((None, None), *facts(run_of(scores))[1:])
    rest = summarise(run_of(scores | {"d": gaps})).views[0].comparison.friedman_without_failures
    assert rest.p_value == pytest.approx(stats.friedmanchisquare(*map(scores.get, "abc")).pvalue)


def test_a_dataset_on_which_all_failed_costs_nobody_a_mean(run_of):
    entry = summarise(run_of({"a": [0.9, 0.7, None], "b": [0.6, 0.4, None]})).as_json()["roc_auc"]
    assert (entry["mean_scores"], entry["n_scored"]) == ({"a": 0.8, "b": 0.5}, 2)


@pytest.mark.parametrize(("n", "given"), [(2, False), (9, False), (10, True)])
def test_an_interval_needs_ten_datasets(run_of, scores, n, given):
    comparison = summarise(run_of({m: row[:n] for m, row in scores.items()})).views[0].comparison
    rows = [*comparison.pairs, *comparison.leaderboard]
    assert {row.interval is not None for row in rows} == {given}


def test_a_loss_gives_the_verdict_of_the_score_that_it_mirrors(run_of, scores):
    run, rope = run_of(scores), Rope(0.01)
    [score], [loss] = (summarise(r, rope).as_json().values() for r in (run, as_loss(run)))
    for key in ("mean_ranks", "elo", "win_rate", "improvability", "normalised_score"):
        assert loss[key] == pytest.approx(score[key])
    for ours, theirs in zip(loss["pairs"], score["pairs"], strict=True):
        for key in ("a", "wins", "favours", "p_holm", "p_better", "p_equivalent", "p_worse"):
            assert ours[key] == theirs[key]
        assert ours["mean_difference"] == pytest.approx(-theirs["mean_difference"])
        assert ours["interval"] is None  # each dataset's RMSE has its own units


def test_the_ranking_across_metrics_ignores_their_units_and_has_no_means(run_of, scores):
    run, half = run_of(scores), [f"d{i}" for i in range(6)]
    small, large = (summarise(as_loss(run, datasets=half, unit=u)).as_json() for u in (1, 1e4))
    whole, across = summarise(run).as_json(), small["all"]
    assert (list(small), list(whole)) == (["rmse", "roc_auc", "all"], ["roc_auc"])
    for key in ("mean_ranks", "friedman", "elo", "improvability"):
        assert across[key] == pytest.approx(whole["roc_auc"][key])
    assert across["pairs"] == large["all"]["pairs"]
    assert set(across["mean_scores"].values()) == {None}
    for pair in across["pairs"]:
        a, b = (1 - np.array(scores[pair[side]]) for side in "ab")
        assert pair["p_value"] == pytest.approx(stats.wilcoxon((b - a) / np.maximum(a, b)).pvalue)
        assert (pair["mean_difference"], pair["interval"]) == (None, None)


def test_the_rope_decides_what_is_equivalent(run_of):
    noise = np.random.default_rng(0).normal(0, 0.001, 12)
    run = run_of({"a": 0.805 + noise, "b": [0.8] * 12})
    assert "practically equivalent, within 0.01 in AUC, is >0.99" in closing(run)
    for rope, key in {"0.001": "p_better", "1%": "p_better", "5%": "p_equivalent"}.items():
        assert summarise(run, Rope.parse(rope)).as_json()["roc_auc"]["pairs"][0][key] > 0.99


FOLDS = {"a": [0.72, 0.69, 0.75, 0.70, 0.71], "b": [0.70, 0.70, 0.73, 0.71, 0.71]}


@pytest.mark.parametrize("is_loss", [False, True])
def test_one_table_gets_the_corrected_resampled_test(one_table, is_loss):
    run = one_table(FOLDS | {"c": [0.6, 0.58, 0.62, 0.6, 0.59]})
    run, sign = (as_loss(run), -1) if is_loss else (run, 1)
    [entry] = summarise(run, Rope(0.01)).as_json().values()
    differences = np.subtract(FOLDS["a"], FOLDS["b"])
    posterior = stats.t(4, 0.004, differences.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4))
    pair = entry["pairs"][0]
    assert pair["p_value"] == pytest.approx(2 * posterior.cdf(0))
    assert sorted(sign * np.array(pair["interval"])) == pytest.approx(posterior.interval(0.95))
    assert [pair["p_better"], pair["p_worse"]] == pytest.approx(
        [posterior.sf(0.01), posterior.cdf(-0.01)]
    )
    assert entry["leaderboard"][0]["spread"] == pytest.approx(np.std(FOLDS["a"], ddof=1))
    assert "a and b each beat c. No other pair" in closing(run)


@pytest.mark.parametrize(
    ("folds", "facts"), [(FOLDS, {"one_split": True}), ({"a": [0.9], "b": [0.5]}, {})]
)
def test_one_split_gets_no_test_however_often_it_is_run(one_table, folds, facts):
    run = one_table(folds, **facts)
    [pair] = summarise(run).views[0].comparison.pairs
    assert (pair.p_value, pair.p_better, pair.interval, pair.differs) == (None, None, None, False)
    assert "a has the best score" in closing(run)


def test_a_run_of_format_1_is_tested_by_its_number_of_folds(one_table):
    old = one_table(FOLDS, train_rows=None, test_rows=None)
    old.settings = Settings(outer_folds=5)
    assert summarise(old).as_json() == summarise(one_table(FOLDS)).as_json()


def on_folds(run_of, scores, **settings):
    run = run_of({model: [folds] for model, folds in scores.items()})
    run.datasets["d0"] = replace(run.datasets["d0"], train_rows=40, test_rows=20)
    return replace(run, settings=Settings(**settings))


def test_one_more_right_row_in_every_fold_is_no_certainty(run_of):
    close = on_folds(run_of, {"a": [0.8, 0.9, 0.75], "b": [0.75, 0.85, 0.7]})
    (pair,) = summarise(close).deciding.overall.pairs
    # t = 0.05 / (0.05 sqrt(1/3 + 1/2)), on two degrees of freedom
    assert pair.p_value == pytest.approx(1 - (1.2 / 3.2) ** 0.5)
    assert "a beats b" in closing(on_folds(run_of, {"a": [1.0] * 3, "b": [0.5] * 3}))


def test_with_a_control_no_other_pairs_interval_is_quoted(run_of):
    scores = {"a": [0.9, 0.91, 0.92], "b": [0.8, 0.811, 0.819], "c": [0.2, 0.95, 0.9]}
    sentence = closing(on_folds(run_of, scores, control="c"))
    assert "ahead of b (0.9100 against 0.8100). Its lead over c could be chance (only" in sentence


def test_a_control_that_failed_is_said_to_be_replaced(run_of):
    run = on_folds(run_of, {"a": [0.9, 0.8], "b": [0.7, 0.8], "c": None}, control="c")
    assert "The control, c, has too few scores" in shown(run)


def test_a_gap_in_elo_that_only_the_penalty_sets_is_flagged(run_of):
    assert "arbitrary" in shown(run_of({"a": [0.9, 0.9], "b": [0.8, 0.6], "c": [0.7, 0.7]}))
    assert "arbitrary" not in shown(run_of({"a": [0.9, 0.5], "b": [0.8, 0.6], "c": [0.7, 0.7]}))


def test_small_scores_keep_their_digits(run_of):
    run = on_folds(run_of, {"a": [2e-6, 4e-6], "b": [1e-6, 2e-6]})
    assert "(3e-06 against 1.5e-06" in shown(run)


def test_the_largest_units_do_not_decide_the_cost_figure(run_of):
    run = as_loss(run_of({"a": [0.9, 0.9, -900], "b": [0.5, 0.5, -800]}))
    for case in run.cases:
        case.folds[0] = replace(case.folds[0], fit_seconds=1.0)
    figure = figures(run, summarise(run).views[0])["time"]
    assert "mean rank by RMSE" in figure.caption
    heights = figure.chart.axes.collections[0].get_offsets()[:, 1].tolist()
    assert sorted(heights) == pytest.approx([4 / 3, 5 / 3])
