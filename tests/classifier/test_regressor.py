import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_regressors_train

from hugiml import HUGIMLRegressor


def test_a_smooth_function_is_fitted_as_well_as_by_boosting():
    X, y = make_friedman1(1600, noise=1, random_state=0)
    models = HUGIMLRegressor(), HistGradientBoostingRegressor()
    ours, theirs = (model.fit(X[:600], y[:600]).score(X[600:], y[600:]) for model in models)
    assert ours > theirs > 0.8


@pytest.mark.parametrize(("loss", "shift"), [("squared_error", 2.0**30), ("poisson", 0)])
def test_the_unit_of_the_target_changes_nothing(mixed_table, loss, shift):
    X, y = mixed_table(rows=300, classes=9)
    plain, scaled = (HUGIMLRegressor(loss=loss).fit(X, v) for v in (y, y * 2.0**20 + shift))
    assert (scaled.predict(X) - shift) / 2**20 == pytest.approx(plain.predict(X), abs=1e-3)


def test_poisson_recovers_a_rate_ratio_in_spite_of_unequal_exposure():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (5000, 3))
    exposure = rng.uniform(0.1, 1, 5000) * (1 + 4 * X[:, 1])
    claims = rng.poisson(exposure * 0.2 * 2.0 ** X[:, 0])
    model = HUGIMLRegressor(loss="poisson").fit(X, claims, offset=np.log(exposure))
    assert model.predict([[0, 0, 0], [0, 1, 0], [1, 0, 0]], offset=0) == pytest.approx(
        [0.2, 0.2, 0.4], rel=0.15
    )
    assert model.predict(X, np.log(exposure)).sum() == pytest.approx(claims.sum())
    assert np.exp(model.contributions(X).sum(axis=1)).to_numpy() == pytest.approx(
        model.predict(X, offset=0)
    )
    assert "rate_ratio" in model.term_table()
    with pytest.raises(ValueError, match="offset"):
        model.without(X, claims)


@pytest.mark.parametrize("seed", range(3))
def test_noise_and_outliers_keep_next_to_no_terms(seed):
    rng = np.random.default_rng(seed)
    model = HUGIMLRegressor().fit(rng.normal(size=(1000, 15)), rng.lognormal(0, 1.5, 1000))
    assert model.inspection_units_ <= 3


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_a_constant_target_is_predicted(mixed_table, loss):
    X, _ = mixed_table(rows=100)
    model = HUGIMLRegressor(loss=loss).fit(X, np.full(100, 0.7))
    assert model.predict(X) == pytest.approx(0.7)
    assert model.inspection_units_ == 0


@pytest.mark.parametrize(
    ("loss", "y", "offset", "message"),
    [
        ("poisson", [-1, 2], None, "not negative"),
        ("poisson", [0, 0], None, "nor all 0"),
        ("poisson", [1, 2], [0, -np.inf], "offset"),
        ("poisson", [1, 2], [0], "offset"),
        ("squared_error", ["a", "b"], None, "needs numbers"),
        ("log_loss", [0, 1], None, "loss must be"),
    ],
)
def test_bad_input_is_named(loss, y, offset, message):
    with pytest.raises(ValueError, match=message):
        HUGIMLRegressor(loss=loss).fit([[0], [1]], y, offset=offset)


def test_a_model_with_an_offset_is_scored_with_it():
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(200, 1)), rng.normal(size=200)
    y = rng.poisson(np.exp(2 + X[:, 0] / 2 + offset))
    model = HUGIMLRegressor(loss="poisson", penalty=1)
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True)
        assert cross_val_score(model, X, y, cv=2, params={"offset": offset}).min() > 0.9
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.fit(X, y, offset=offset).score(X, y)
    with pytest.raises(ValueError, match="fitted with an offset"):
        get_scorer("neg_mean_poisson_deviance")(model, X, y)


def test_poisson_declares_that_its_target_is_not_negative():
    check_regressors_train("HUGIMLRegressor", HUGIMLRegressor(loss="poisson", penalty=1))
