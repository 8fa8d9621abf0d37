from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from hugiml.stats import significance


@pytest.mark.parametrize("n", [2, 6, 14, 30, 50, 51, 300])
def test_wilcoxon_equals_scipy_with_and_without_ties_and_zeros(n):
    rng = np.random.default_rng(n)
    smooth = rng.normal(0.3, 1, (6, n))
    one_zero, one_tie = smooth.copy(), smooth.copy()
    one_zero[:, 0], one_tie[:, 0] = 0, -smooth[:, 1]
    rows = np.vstack([smooth, one_zero, one_tie, np.round(smooth * 2 + 0.5)])
    rows = rows[rows.any(axis=1)]
    expected = [stats.wilcoxon(row).pvalue for row in rows]
    np.testing.assert_allclose(significance.wilcoxon(rows)[1], expected, rtol=1e-9)


def test_wilcoxon_with_ties_on_thirteen_datasets_counts_every_change_of_sign():
    row = np.array([0, 1, 1, -1, 2, 2, 3, -3, 3, 4, 5, 5, 6])
    ranks = stats.rankdata(np.abs(row[1:]))
    totals = np.array(list(product([-1, 1], repeat=12))) @ ranks
    expected = np.mean(np.abs(totals) >= np.sign(row[1:]) @ ranks)
    assert significance.wilcoxon(row[np.newaxis])[1] == pytest.approx([expected])


@pytest.mark.parametrize("n", [1, 12, 30, 100])
def test_identical_models_give_p_of_one(n):
    assert significance.wilcoxon(np.zeros((1, n)))[1] == [1]


def test_holm_equals_statsmodels():
    p_values = np.round(np.random.default_rng(0).uniform(size=40) ** 4, 3)
    expected = multipletests(p_values, method="holm")[1]
    np.testing.assert_allclose(significance.holm(p_values), expected)


@pytest.mark.parametrize(("pairs", "needed"), [(1, 6), (3, 7), (10, 9), (55, 12)])
def test_datasets_needed_is_the_least_on_which_a_clean_sweep_is_significant(pairs, needed):
    assert significance.datasets_needed(pairs) == needed
    fewer, enough = (pairs * stats.wilcoxon(np.arange(n) + 1).pvalue for n in (needed - 1, needed))
    assert enough < 0.05 < fewer


def test_bootstrap_interval_agrees_with_scipy():
    scores = np.random.default_rng(0).normal(size=(1, 40))
    ours = significance.percentile_intervals(significance.resampled_means(scores))[0]
    theirs = stats.bootstrap(scores, np.mean, method="percentile", rng=0).confidence_interval
    np.testing.assert_allclose(ours, theirs, atol=0.02)
