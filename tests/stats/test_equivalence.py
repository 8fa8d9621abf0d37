import numpy as np
import pytest
from scipy import stats

from hugiml.stats.equivalence import signed_rank_probabilities
from hugiml.stats.resampled_t import ResampledT


def by_definition(leads, rope, draws=4000):
    values = np.append(0, leads)
    weights = np.random.default_rng(1).dirichlet([0.5, *[1] * len(leads)], draws)
    sums = np.round(values[:, None] + values, 10)
    regions = [sums > 2 * rope, np.abs(sums) <= 2 * rope, sums < -2 * rope]
    masses = [((weights @ region) * weights).sum(axis=1) for region in regions]
    return np.bincount(np.argmax(masses, axis=0), minlength=3) / draws


@pytest.mark.parametrize(("n", "n_pairs"), [(3, 1), (12, 1), (60, 1), (60, 10_000), (300, 1)])
def test_signed_rank_probabilities_follow_their_definition(n, n_pairs):
    rng = np.random.default_rng(n)
    rows = [
        rng.normal(0.01, 0.01, n),
        rng.normal(-0.002, 0.04, n),
        rng.exponential(0.012, n),
        np.round(rng.normal(0.014, 0.02, n), 2),  # many sums lie on the rope's edge
    ]
    expected = [by_definition(row, 0.01) for row in rows]
    ours = signed_rank_probabilities(np.array(rows), 0.01, n_pairs)
    np.testing.assert_allclose(ours, expected, atol=0.025 if n_pairs == 1 else 0.05)


def test_signed_rank_probabilities_equal_baycomp():
    leads = np.random.default_rng(0).normal(0.006, 0.025, 15)
    test = pytest.importorskip("baycomp").SignedRankTest
    theirs = test.probs(leads, 0 * leads, rope=0.01, nsamples=20_000, random_state=0)
    np.testing.assert_allclose(signed_rank_probabilities(leads[None], 0.01)[0], theirs, atol=0.015)


@pytest.mark.parametrize("n", [12, 400])
def test_identical_models_are_equivalent(n):
    assert signed_rank_probabilities(np.zeros((1, n)), 0.01).tolist() == [[0, 1, 0]]


def test_without_its_correction_the_resampled_test_is_students():
    differences = np.random.default_rng(0).normal(0.01, 0.02, (4, 10))
    ours, theirs = ResampledT.of(differences, 0), stats.ttest_1samp(differences, 0, axis=1)
    np.testing.assert_allclose(ours.p_values(), theirs.pvalue)
    np.testing.assert_allclose(ours.intervals().T, theirs.confidence_interval())


def test_the_resampled_test_equals_baycomp():
    differences = np.random.default_rng(0).normal(0.006, 0.025, 15)
    test = pytest.importorskip("baycomp").CorrelatedTTest
    ours = ResampledT.of(differences[None], 1 / 4)
    theirs = test.probs(differences, 0 * differences, rope=0.01, runs=3)
    np.testing.assert_allclose(ours.probabilities(0.01)[0], theirs, rtol=1e-8)
    one_sided = test.probs(differences, 0 * differences, runs=3)
    assert ours.p_values()[0] == pytest.approx(2 * min(one_sided))


def test_identical_folds_give_p_of_one():
    test = ResampledT.of(np.zeros((1, 5)), 1 / 4)
    assert test.p_values() == [1]
    np.testing.assert_allclose(test.probabilities(0.01), [[0, 1, 0]], atol=1e-12)
