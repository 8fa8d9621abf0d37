import numpy as np
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor

from hugiml.classifier.redundancy import correlations, find_redundant, inflation_factors


def removals(rows, protected=0):
    design = np.array(rows, np.float32)
    found = find_redundant(design, np.ones(design.shape[1]), protected)
    return [(removal.term, removal.reason, removal.because_of) for removal in found]


@pytest.mark.parametrize("seed", range(4))
def test_vifs_equal_statsmodels_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    design = (rng.normal(size=(6, 6)) @ rng.normal(size=(6, 3000)) + 5).astype(np.float32)
    counts = rng.integers(1, 4, 3000)
    repeated = np.column_stack([np.repeat(design.T, counts, axis=0), np.ones(counts.sum())])
    expected = [variance_inflation_factor(repeated, j) for j in range(6)]
    assert inflation_factors(correlations(design, counts * 1.0)) == pytest.approx(expected)


def test_canonicalisation_keeps_the_earlier_term_even_among_originals():
    a, b = np.random.default_rng(0).random((2, 5000)) < 0.5
    almost = a.copy()
    almost[0] ^= True
    assert removals([a, b, np.ones(5000), a, ~b, almost], protected=6) == [
        (2, "constant", None),
        (3, "duplicate", 0),
        (4, "complement", 1),
    ]


def test_vif_needs_one_earlier_kept_term_that_explains_most():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 5000))
    assert removals([a, b, a + b]) == []  # singular, but no single term explains it
    assert removals([a, b, a + 0.1 * c]) == [(2, "vif", 0)]
    assert removals([a, a + 0.1 * c], protected=2) == []
    # The third is close only to the second, which has gone.
    assert removals([a, a + 0.45 * c, a + 0.45 * c + 0.45 * d]) == [(1, "vif", 0)]


def test_singular_matrix_inflates_only_the_terms_involved():
    a, b, c = np.random.default_rng(0).integers(0, 9, (3, 500)).astype(np.float32)
    vif = inflation_factors(correlations(np.array([a, b, a + b, c]), np.ones(500)))
    assert vif[:3].min() > 1e9
    assert vif[3] < 1.1
