from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from hugiml.stats import significance


@pytest.mark.parametrize("n", [2, 6, 14, 30, 50, 51, 300])
@pytest.mark.parametrize("zeros", [0, 1, 60])
def test_wilcoxon_equals_scipy_on_the_non_zero_differences(n, zeros):
    rows = np.random.default_rng(n).normal(0.3, 1, (6, n))
    if n > 50:
        rows[3:] = np.ceil(np.abs(rows[3:]) * 2) * np.sign(rows[3:])
    expected = [stats.wilcoxon(row).pvalue for row in rows]
    padded = np.pad(rows, [(0, 0), (zeros, 0)])
    np.testing.assert_allclose(significance.wilcoxon(padded)[1], expected, rtol=1e-9)


def test_five_wins_and_nine_ties_are_not_significant():
    assert significance.wilcoxon(np.array([[1, 2, 3, 4, 5] + [0] * 9]))[1] == [0.0625]


@pytest.mark.parametrize(("wins", "losses"), [(11, 3), (20, 9), (32, 18), (1, 0), (7, 7)])
def test_wilcoxon_on_equal_margins_is_the_exact_sign_test(wins, losses):
    row = np.array([[1] * wins + [-1] * losses + [0] * 40])
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert significance.wilcoxon(row)[1] == pytest.approx([expected])


def test_wilcoxon_with_ties_counts_every_change_of_sign():
    row = np.array([0, 1, 1, -1, 2, 2, 3, -3, 3, 4, 5, 5, 6, -6, 7, 7])
    ranks = stats.rankdata(np.abs(row[1:]))
    totals = np.array(list(product([-1, 1], repeat=15))) @ ranks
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
