import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score, roc_auc_score

from hugiml.classifier import HUGIMLClassifier
from hugiml.classifier.published import Published, bin_utility, information, level_utility
from hugiml.classifier.training import Training


def test_utilities_equal_their_definitions():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, 500)
    y = (rng.random(500) < 0.8 - codes / 8).astype(int)
    tally = pd.crosstab(codes, y).to_numpy(float)
    assert information(tally) == pytest.approx(mutual_info_score(codes, y))
    shared = normalized_mutual_info_score(codes == 0, y)
    assert level_utility(tally, 0) == pytest.approx([0.05 * shared, shared])
    correlation = abs(np.corrcoef(codes, y)[0, 1])
    assert bin_utility(tally, 0) == pytest.approx([correlation / 5, correlation])


@pytest.mark.parametrize("seed", range(6))
def test_bin_count_is_the_last_before_the_gain_stalls(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=420)
    y = (x > 0) if seed == 0 else x + rng.normal(0, seed / 3, 420) > 0.5
    counts = [2, 3, 5, 7, 10, 15]
    gains = [mutual_info_score(pd.qcut(x, n, labels=False), y) for n in counts]
    stalls = [n for n, a, b in zip(counts, gains, gains[1:], strict=False) if b < 1.02 * a]
    bins = Published(Training(x[:, None], y)._problem(())).bins[0]
    assert bins.counts[0] == [*stalls, 15][0]
    assert set(bins.sizes[0, 1 : bins.counts[0] + 1]) == {420 / bins.counts[0]}


def test_pairs_are_found_among_many_columns():
    X = np.random.default_rng(0).normal(size=(800, 30))
    y = X[:, 17] * X[:, 23] > 0
    model = HUGIMLClassifier(method="published").fit(X[:500], y[:500])
    assert roc_auc_score(y[500:], model.decision_function(X[500:])) > 0.97


def test_patterns_only_admits_columns_that_matter_only_jointly():
    X = np.random.default_rng(0).integers(0, 2, (2000, 15))
    y = X[:, 4] ^ X[:, 11]
    model = HUGIMLClassifier(method="published", patterns_only=True, min_gain=0.01).fit(X, y)
    assert model.score(X, y) == 1
