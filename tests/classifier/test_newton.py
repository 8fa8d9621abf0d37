import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from hugiml.classifier.losses import LogLoss, Poisson, SquaredError
from hugiml.classifier.newton import Penalties, minimise
from hugiml.classifier.softmax import fit_softmax, sum_offsets


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.filterwarnings("ignore:.*(penalty|l1_ratio)")
def test_weights_equal_scikit_learn(seed, l1_ratio):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 8)).astype(np.float32)
    y = rng.random(200) < expit(X[:, :3] @ [2, -1, 0.5] + 1)
    weight = rng.uniform(0.5, 2, 200)
    oracle = LogisticRegression(C=0.2, l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=9999)
    if LogisticRegression().l1_ratio is None:  # before scikit-learn 1.8
        oracle.set_params(penalty="elasticnet")
    oracle.fit(X.astype(float), y, weight)
    design = np.vstack([np.ones(200, np.float32), X.T]).copy()
    strength = np.r_[0, np.full(8, 1 / 0.2)]
    l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
    loss, penalties = LogLoss(y, weight, np.zeros(200)), Penalties(l1, l2, np.zeros(9))
    coef = minimise(design, loss, penalties, rng.normal(0, 3, 9)).coef
    assert coef == pytest.approx(np.r_[oracle.intercept_, oracle.coef_[0]], abs=1e-5)
    assert np.array_equal(coef[1:] == 0, oracle.coef_[0] == 0)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(300), rng.normal(size=(4, 300))]).astype(np.float32)
    return rng, design, design[1:].T.astype(float), rng.uniform(0.5, 2, 300)


def test_poisson_with_an_offset_equals_scikit_learn_on_rates(rows):
    rng, design, X, exposure = rows
    y = rng.poisson(exposure * np.exp(X[:, 0] - X[:, 1] / 2))
    oracle = PoissonRegressor(alpha=3 / exposure.sum(), tol=1e-10, solver="newton-cholesky")
    oracle.fit(X, y / exposure, exposure)
    penalties = Penalties(np.zeros(5), np.r_[0, np.full(4, 3.0)], np.zeros(5))
    found = minimise(design, Poisson(y, np.ones(300), np.log(exposure)), penalties, np.zeros(5))
    assert found.coef == pytest.approx(np.r_[oracle.intercept_, oracle.coef_], abs=1e-6)


def test_signs_give_non_negative_least_squares(rows):
    rng, design, X, weight = rows
    y = X @ [1, -1, 0.5, -0.01] + rng.normal(size=300)
    oracle = LinearRegression(positive=True).fit(X, y, weight)
    penalties = Penalties(np.zeros(5), np.zeros(5), np.r_[0, np.ones(4)])
    found = minimise(design, SquaredError(y, weight, np.zeros(300)), penalties, -np.ones(5))
    assert found.coef == pytest.approx(np.r_[oracle.intercept_, oracle.coef_], abs=1e-5)


def test_softmax_equals_scikit_learn(rows):
    rng, design, X, weight = rows
    y = (X + rng.gumbel(size=(300, 4))).argmax(axis=1)
    oracle = LogisticRegression(C=0.5, tol=1e-10).fit(X, y, weight)
    ridges, starts = [np.r_[0, np.full(4, 2.0)]] * 4, [np.zeros(5)] * 4
    coefs = fit_softmax([design] * 4, y == np.arange(4)[:, None], weight, ridges, starts)
    assert (
        pytest.approx(oracle.predict_proba(X), abs=2e-3)
        == softmax(np.array(coefs) @ design, axis=0).T
    )


def test_offsets_turn_scores_into_log_odds_against_the_rest():
    scores = np.random.default_rng(0).normal(0, 30, (4, 50))
    for k, offset in enumerate(sum_offsets([None] * 4, scores)):
        assert -offset == pytest.approx(np.logaddexp.reduce(np.delete(scores, k, axis=0)))
        scores[k] += k
