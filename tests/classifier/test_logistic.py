import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hugiml.classifier.logistic import fit_logistic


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
    coef = fit_logistic(design, 2.0 * y - 1, weight, l1, l2, rng.normal(0, 3, 9)).coef
    assert coef == pytest.approx(np.r_[oracle.intercept_, oracle.coef_[0]], abs=1e-5)
    assert np.array_equal(coef[1:] == 0, oracle.coef_[0] == 0)
