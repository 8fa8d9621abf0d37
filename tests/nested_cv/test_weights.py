import numpy as np
import pytest
from sklearn import config_context, ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing

WEIGHTS = np.random.default_rng(1).uniform(0.1, 5, 90)
RECEIVED = []


class Witness(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        RECEIVED.append(sample_weight)
        return super().fit(X, y, sample_weight)


class RidgeWitness(Ridge):
    def fit(self, X, y, sample_weight=None):
        RECEIVED.append(sample_weight)
        return super().fit(X, y, sample_weight)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def test_weights_reach_fitting_and_scoring(table, run):
    dataset, grid = table(weights=WEIGHTS), [0.01, 0.3, 10]
    model = Model("m", scaled(LogisticRegression()), {"logisticregression__C": grid})
    [record] = run(dataset, model, n=1, metric="log_loss")

    def loss(C, part):
        last = LogisticRegression(C=C)
        steps = [("a", default_preprocessing()), ("b", StandardScaler()), ("c", last)]
        X, y, train, test = dataset.X, dataset.y, part.train, part.test
        fitted = Pipeline(steps).fit(X.iloc[train], y[train], c__sample_weight=WEIGHTS[train])
        return log_loss(y[test], fitted.predict_proba(X.iloc[test]), sample_weight=WEIGHTS[test])

    outer, inner = steps.plan(dataset, FoldSettings()).folds[0]
    means = [np.mean([loss(C, part) for part in inner]) for C in grid]
    assert (record.candidate, record.inner_score) == (np.argmin(means), min(means))
    assert record.score == loss(grid[record.candidate], outer)


@pytest.mark.parametrize(
    "estimator",
    [
        scaled(scaled(Witness())),
        OneVsRestClassifier(scaled(Witness())),
        FixedThresholdClassifier(Witness()),
        CalibratedClassifierCV(scaled(Witness()), cv=2),
        ensemble.VotingClassifier([("a", scaled(Witness())), ("b", Witness())], voting="soft"),
        ensemble.StackingClassifier([("a", Witness())], Witness(), cv=2),
        ensemble.VotingClassifier(
            [("a", ensemble.AdaBoostClassifier(Witness(), n_estimators=1))], voting="soft"
        ),
        GridSearchCV(scaled(Witness()), {"witness__C": [1, 2]}, scoring="roc_auc", cv=2),
        TransformedTargetRegressor(scaled(RidgeWitness()), transformer=StandardScaler()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_weights_reach_every_model_inside_another(table, run, estimator):
    regresses = isinstance(estimator, TransformedTargetRegressor)
    dataset, model = (
        table("regression" if regresses else "binary", weights=WEIGHTS),
        Model("m", estimator),
    )
    RECEIVED.clear()
    assert model.skip_reason(dataset) is None
    run(dataset, model, n=1)
    assert RECEIVED
    assert all(weights is not None and weights.std() > 0 for weights in RECEIVED)


def test_weights_follow_the_users_own_routing(table, run):
    dataset = table(weights=WEIGHTS)
    with config_context(enable_metadata_routing=True):
        scalers = (StandardScaler().set_fit_request(sample_weight=asks) for asks in (True, False))
        models = [
            Model("m", make_pipeline(s, Witness()), {"witness__C": [0.01, 0.02]}) for s in scalers
        ]
        [asking], [declining] = (run(dataset, model, n=1, metric="log_loss") for model in models)
    [usual] = run(dataset, Model("m", scaled(Witness()), models[0].grid), n=1, metric="log_loss")
    assert usual.inner_score == declining.inner_score != asking.inner_score


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (KNeighborsClassifier(), None),
        (scaled(KNeighborsClassifier()), None),
        (CalibratedClassifierCV(KNeighborsClassifier()), None),  # which would merely warn
        (scaled(Witness()), {"witness": [Witness(), KNeighborsClassifier()]}),
    ],
)
def test_a_model_that_takes_no_weights_is_told_apart(table, estimator, grid):
    model = Model("m", estimator, grid)
    assert model.skip_reason(table()) is None
    assert model.skip_reason(table(weights=WEIGHTS)) == (
        "m cannot take the table's sample weights: KNeighborsClassifier.fit takes no sample_weight"
    )


def test_it_is_never_fitted_without_them(table, run):
    with pytest.raises(InputError, match="fit takes no sample_weight"):
        run(table(weights=WEIGHTS), Model("m", CalibratedClassifierCV(KNeighborsClassifier())))


def test_fit_parameters_are_split_with_the_rows(table, run):
    fit_params = {"witness__sample_weight": WEIGHTS}
    model = Model("m", scaled(Witness()), {"witness__C": [1, 2]}, fit_params=fit_params)
    RECEIVED.clear()
    run(table(), model, n=1)
    outer, inner = steps.plan(table(), FoldSettings()).folds[0]
    assert {tuple(w) for w in RECEIVED} == {tuple(WEIGHTS[p.train]) for p in (outer, *inner)}
    assert "weights of their own" in model.skip_reason(table(weights=WEIGHTS))
