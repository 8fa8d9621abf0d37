import json
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from hugiml.results.summary import summarise, with_control


@pytest.fixture
def overall(run_of):
    def compared(scores, control=None):
        return summarise(with_control(run_of(scores), control)).metrics["roc_auc"].overall

    return compared


def wilcoxon(leads):
    """SciPy's, but for ties among at most 50 leads, where it is not exact."""
    if len(leads) > 50 or len(set(abs(leads))) == len(leads):
        return stats.wilcoxon(leads).pvalue
    ranks = (2 * stats.rankdata(abs(leads))).astype(int)
    chances = reduce(np.convolve, ([0.5, *[0] * (rank - 1), 0.5] for rank in ranks))
    return min(1, 2 * chances[: min(ranks[leads > 0].sum(), ranks[leads < 0].sum()) + 1].sum())


def check_against_oracles(table, comparison):
    table = table.round(12)
    ranks = table.rank(axis=1, ascending=False).mean()
    assert {s.model: s.mean_rank for s in comparison.leaderboard} == pytest.approx(dict(ranks))
    assert {s.model: s.mean_score for s in comparison.leaderboard} == pytest.approx(
        dict(table.mean())
    )
    friedman = stats.friedmanchisquare(*table.to_numpy().T)
    assert tuple(vars(comparison.friedman).values()) == pytest.approx(tuple(friedman))
    pairs = comparison.pairs
    leads = [(table[pair.a] - table[pair.b]).round(12) for pair in pairs]
    p_values = np.array([wilcoxon(lead[lead != 0].to_numpy()) for lead in leads])
    np.testing.assert_allclose([pair.p_value for pair in pairs], p_values)
    np.testing.assert_allclose([p.p_holm for p in pairs], multipletests(p_values, method="h")[1])
    family = [i for i, pair in enumerate(pairs) if comparison.control in (pair.a, pair.b)]
    np.testing.assert_allclose(
        [pair.p_holm_control for pair in pairs if pair.p_holm_control is not None],
        multipletests(p_values[family], method="h")[1],
    )
    for pair, lead in zip(pairs, leads, strict=True):
        assert (pair.wins, pair.ties, pair.losses) == (sum(lead > 0), sum(lead == 0), sum(lead < 0))
        assert pair.interval[0] < pair.mean_difference == pytest.approx(lead.mean())
        assert pair.interval[1] > pair.mean_difference


def test_a_table_with_ties_agrees_with_scipy_and_statsmodels(overall):
    scores = np.random.default_rng(0).normal([0.8, 0.81, 0.82, 0.85], 0.02, (25, 4)).round(2)
    table = pd.DataFrame(scores, columns=list("abcd"))
    check_against_oracles(table, overall(table.to_dict("list"), control=table.columns[0]))


def test_the_published_scores_agree_with_scipy_and_statsmodels(overall, shared):
    table = pd.read_csv(shared / "reference/published_results.csv")
    table = table.pivot(index="dataset", columns="model", values="roc_auc")
    check_against_oracles(table, overall(table.to_dict("list"), control=table.columns[0]))


def test_differences_are_rounded_before_ranking_and_two_models_have_no_friedman(overall):
    result = overall({"A": [0.8, 0.7, 0.9, 0.6, 0.85, 0.75], "B": [0.7, 0.6, 0.8, 0.7, 0.75, 0.65]})
    assert result.pairs[0].p_value == 0.21875
    assert result.friedman is None


def test_an_all_tied_table_shows_no_difference(overall):
    result = overall({"a": [0.1 + 0.2] * 20, "b": [0.3] * 20, "c": [0.3] * 20})
    assert (result.friedman.statistic, result.friedman.p_value) == (0, 1)
    assert {(pair.p_value, pair.p_holm, pair.ties) for pair in result.pairs} == {(1, 1, 20)}
    assert {(s.mean_rank, s.wins) for s in result.leaderboard} == {(2, 20)}


def test_a_failed_case_ranks_last_loses_its_pairings_and_leaves_no_mean(run_of):
    run = run_of({"a": [0.9, 0.9, None, float("nan")], "b": [0.8, 0.8, -5.0, -5.0]})
    entry = summarise(run).metrics["roc_auc"]
    [pair] = entry.overall.pairs
    assert (pair.wins, pair.losses, pair.favours) == (2, 2, "b")
    assert [(s.mean_rank, s.mean_score) for s in entry.overall.leaderboard] == [
        (1.5, -2.1),
        (1.5, None),
    ]
    assert [s.common_mean for s in entry.overall.leaderboard] == [0.8, 0.9]
    assert [(f.dataset, f.cause) for f in entry.failures] == [
        ("d2", "Boom: bad"),
        ("d3", "no finite score"),
    ]


def test_dropping_failed_datasets_can_change_the_order(overall):
    result = overall({"a": [0.9, 0.9, None, None], "b": [0.8] * 4})
    assert (result.order, result.order_without_failures) == (["b", "a"], ["a", "b"])


@pytest.mark.parametrize("seed", range(10))
def test_failing_never_helps(overall, seed):
    scores = dict(
        zip("abc", np.random.default_rng(seed).uniform(size=(3, 9)).tolist(), strict=True)
    )

    def standing(result):
        pair = next(pair for pair in result.pairs if {pair.a, pair.b} == {"a", "b"})
        evidence_for = pair.p_value / 2 if pair.favours == "a" else 1 - pair.p_value / 2
        return result.leaderboard[result.order.index("a")].mean_rank, evidence_for

    before = standing(overall(scores))
    scores["a"][np.argmin(scores["a"])] = None
    assert np.all(np.array(standing(overall(scores))) >= before)


def test_a_model_that_always_fails_does_not_cost_the_others_their_means(overall):
    result = overall({"a": [0.9, 0.7], "b": [None, None]})
    assert [s.mean_score for s in result.leaderboard] == [0.8, None]


def test_an_absent_case_leaves_its_dataset_out_and_is_no_failure(run_of):
    summary = summarise(run_of({"a": [0.9, ..., 0.9], "b": [0.8, 0.99, 0.8]}))
    result = summary.metrics["roc_auc"].overall
    assert (result.n_datasets, result.left_out, summary.failures) == (2, {"d1": ["a"]}, [])
    assert [s.mean_score for s in result.leaderboard] == [0.9, 0.8]


def test_a_model_on_few_datasets_does_not_cost_the_others_theirs(run_of):
    scores = {"a": [0.9, 0.9, ...], "b": [0.8, 0.8, ...], "hugiml": [..., ..., 1.0]}
    result = summarise(run_of(scores)).metrics["roc_auc"].overall
    assert (result.n_datasets, result.order, result.unranked) == (2, ["a", "b"], ["hugiml"])


def test_a_bar_does_not_span_a_pair_that_differs(overall):
    i = np.arange(12)
    c = np.where(i < 9, 0.82 + 0.001 * i, 0.70 - 0.001 * (i - 9))
    result = overall({"A": [0.8] * 12, "B": 0.8 - 0.001 * (i + 1), "C": c})
    assert result.order == ["C", "A", "B"]
    assert [(pair.a, pair.b) for pair in result.pairs if pair.differs] == [("A", "B")]
    assert result.groups == [["C", "A"]]


@pytest.mark.parametrize("seed", range(30))
def test_bars_are_exactly_the_longest_stretches_without_a_difference(overall, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(rng.uniform(0, 2, 6), rng.choice([0.05, 1], 6), (14, 6)).round(1)
    result = overall(dict(zip("abcdef", scores.T, strict=True)))
    rank = {s.model: s.mean_rank for s in result.leaderboard}
    differing = {(pair.a, pair.b) for pair in result.pairs if pair.differs}
    stretches = {
        tuple(model for model in rank if low <= rank[model] <= high)
        for low, high in combinations(rank.values(), 2)
    }
    valid = [s for s in stretches if differing.isdisjoint(combinations(s, 2))]
    longest = {s for s in valid if not any(set(s) < set(other) for other in valid)}
    assert set(map(tuple, result.groups)) == longest


def test_metrics_are_never_mixed_and_scopes_are_parts(run_of):
    run = run_of({"a": [0.9, 0.1, 0.5, -3.0], "b": [0.8, 0.2, 0.4, -4.0]})
    run.cases = [replace(c, metric="r2") if c.dataset == "d3" else c for c in run.cases]
    for name, scope in {"d0": "real", "d1": "synthetic", "d3": "real"}.items():
        run.datasets[name] = replace(run.datasets[name], scope=scope)
    metrics = summarise(run).metrics
    assert {name: m.overall.n_datasets for name, m in metrics.items()} == {"r2": 1, "roc_auc": 3}
    orders = {part.scope: part.comparison.order for part in metrics["roc_auc"].parts}
    assert orders == {"real": ["a", "b"], "synthetic": ["b", "a"]}
    assert metrics["r2"].parts == []


@pytest.mark.parametrize("change", [{"case_seconds": None}, {"workers": 2}, {"machine": "other"}])
def test_wall_times_use_only_datasets_where_all_compare(run_of, change):
    run = run_of({"a": [0.9, 0.9], "b": [0.8, 0.8]}, case_seconds=2.0, workers=1)
    run.cases[0] = replace(run.cases[0], **change)
    run.cases[2] = replace(run.cases[2], case_seconds=50.0)
    [view] = summarise(run).views
    assert (view.n_timed, [costs.case_seconds for costs in view.costs.values()]) == (1, [2, 2])


def test_the_order_of_cases_does_not_matter(run_of):
    run = run_of(dict(zip("abc", np.random.default_rng(0).uniform(size=(3, 8)), strict=True)))
    run.settings = replace(run.settings, control="a")
    assert summarise(run) == summarise(replace(run, cases=run.cases[::-1]))


@pytest.mark.parametrize(
    "scores",
    [
        {"a": [0.5]},
        {"a": [0.5], "b": [0.6], "c": [0.7]},
        {"a": [None] * 3, "b": [None] * 3, "c": [None] * 3},
        {"a": [0.5, None], "b": [None, 0.5]},
        {"a": [0.5, ...], "b": [..., 0.5]},
        {"a": [float("inf"), 0.5], "b": [0.5, 0.5]},
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_runs_give_strict_json(run_of, scores):
    entry = json.loads(json.dumps(summarise(run_of(scores)).as_json(), allow_nan=False))["roc_auc"]
    assert entry.keys() >= {"n_datasets", "mean_ranks", "friedman", "pairs"}
    assert not any(pair["differs"] for pair in entry["pairs"])
