import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from numba.core.caching import CacheImpl
from numba.core.dispatcher import Dispatcher
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from hugiml.classifier import HUGIMLClassifier, HUGIMLRegressor, fit_together, grids, warm_up
from hugiml.classifier.jit import kernel


def test_warm_up_compiles_the_one_signature_of_every_kernel(mixed_table):
    warm_up()
    modules = [m for name, m in sys.modules.items() if name.startswith("hugiml.classifier.")]
    kernels = {k for m in modules for k in vars(m).values() if isinstance(k, Dispatcher)}
    before = {k: list(k.signatures) for k in kernels}
    X, y = mixed_table(classes=3)
    models = [
        HUGIMLClassifier(ridge=1, penalty=1, max_units=np.int32(50), counting=np.True_),
        HUGIMLClassifier(method="published", min_gain=0, top_k=np.int8(9)),
    ]
    for table in X, X[["dose"]], X[["colour"]], X[["age", "dose"]].to_numpy("f4"):
        for model in fit_together(models, table, y, np.arange(len(y)) % 3):
            model.predict(table[:1])
    for loss in "squared_error", "poisson":
        model = HUGIMLRegressor(loss=loss, monotonic_cst={"age": 1}).fit(X, y)
        model.reasons(X)
    assert len(kernels) > 10
    assert {k: list(k.signatures) for k in kernels} == before


def test_kernels_work_where_no_cache_folder_is_writable(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda x: x + 1)(1) == 2


def given_up(estimator):
    checks = {}
    if not estimator.frequency_weights:
        checks["check_sample_weight_equivalence_on_dense_data"] = "weights are relative"
    if sklearn.__version__.startswith("1.6."):
        checks["check_sample_weight_equivalence_on_sparse_data"] = "it ignores the sparse tag"
    return checks


@parametrize_with_checks(
    [
        HUGIMLClassifier(),
        HUGIMLClassifier(method="published", frequency_weights=True),
        HUGIMLRegressor(frequency_weights=True),
    ],
    expected_failed_checks=given_up,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_in_scikit_learn():
    check_dataframe_column_names_consistency("HUGIMLClassifier", HUGIMLClassifier())


@pytest.mark.parametrize("seed", range(4))
def test_fitting_together_equals_fitting_apart(mixed_table, seed):
    X, y = mixed_table(seed, rows=[60, 300][seed % 2], classes=2 + seed // 3)
    choices = {
        "method": ["stepwise"] * 3 + ["published"],
        "penalty": [3, 0.7, 0.5, 0.4, 0.06],
        "patterns_only": [False, False, False, True],
        "top_k": [5, 30],
        "class_weight": [None, "balanced"],
        "n_jobs": [None, 2],
    }
    models = [HUGIMLClassifier(**p) for p in ParameterSampler(choices, 8, random_state=seed)]
    for model in fit_together(models, X, y):
        assert model.to_json() == clone(model).fit(X, y).to_json()


@pytest.mark.parametrize("grid", [grids.FULL, grids.PATTERNS_ONLY, grids.PUBLISHED])
def test_grids_are_small_and_valid(mixed_table, grid):
    settings, candidates = grid[0], ParameterGrid(grid[1])
    X, y = mixed_table()
    models = fit_together([HUGIMLClassifier(**settings, **c) for c in candidates], X, y)
    assert len(models) <= 16
    assert min(model.score(*mixed_table(1)) for model in models) > 0.65


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [40, 500])
def test_labels_units_and_level_order_change_nothing(mixed_table, method, seed, rows):
    def disguise(X):
        return X.assign(
            age=X.age * 12 - 100,
            dose=X.dose * 1e-9,
            gappy=X.gappy * 1e7 + 3e8,
            colour=X.colour.cat.reorder_categories(["red", "blue", "green"]),
        )

    (X, y), (new, _) = mixed_table(seed, rows), mixed_table(99)
    plain = HUGIMLClassifier(method=method).fit(X, y)
    other = HUGIMLClassifier(method=method).fit(disguise(X), np.where(y, "no", "yes"))
    expected = plain.predict_proba(new)
    assert other.predict_proba(disguise(new))[:, ::-1] == pytest.approx(expected, abs=1e-4)


def test_frequency_weights_equal_repeated_rows(mixed_table, method):
    X, y = mixed_table(rows=300)
    counts = np.random.default_rng(0).integers(0, 4, 300)
    weighted = HUGIMLClassifier(method=method, frequency_weights=True).fit(X, y, counts)
    repeated = clone(weighted).fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-5)


@pytest.mark.parametrize("estimator", [HUGIMLClassifier, HUGIMLRegressor])
def test_the_unit_of_the_weights_changes_nothing(mixed_table, estimator):
    X, y = mixed_table(rows=300)
    amounts = np.random.default_rng(0).integers(250, 18_000, 300)
    whole, scaled = (estimator().fit(X, y, weight) for weight in (amounts, amounts / 2**20))
    assert whole.to_json() == scaled.to_json()
    assert estimator().fit(X, y, np.full(300, 1000)).to_json() == estimator().fit(X, y).to_json()


def test_large_whole_weights_are_no_evidence():
    rng, sizes = np.random.default_rng(0), []
    for _ in range(5):
        X, y = rng.normal(size=(1000, 10)), rng.integers(0, 2, 1000)
        amounts = rng.lognormal(8, 1, 1000).round()
        sizes.append(HUGIMLClassifier().fit(X, y, amounts).inspection_units_)
    assert np.median(sizes) == 0
    assert HUGIMLClassifier(frequency_weights=True).fit(X, y, amounts).inspection_units_ > 50


def test_renaming_three_classes_changes_nothing(mixed_table):
    X, y = mixed_table(rows=300, classes=3)
    plain, renamed = HUGIMLClassifier().fit(X, y), HUGIMLClassifier().fit(X, (y + 1) % 3)
    assert renamed.predict_proba(X)[:, [1, 2, 0]] == pytest.approx(plain.predict_proba(X), abs=2e-3)


def test_balanced_classes_have_equal_mean_error(mixed_table, method):
    X, y = mixed_table(classes=5)
    rare = y == 4
    chance = HUGIMLClassifier(method=method, class_weight="balanced").fit(X, rare).predict_proba(X)
    assert chance[rare, 0].mean() == pytest.approx(chance[~rare, 1].mean(), abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([1, 2], "int64"),
        ([1, 2], "Int64"),
        ([1, 2], object),
        ([False, True], "boolean"),
        ([0.5, 1.5], float),
        (["no", "yes"], "string"),
        (["no", "yes"], "category"),
    ],
)
def test_any_labels_come_back(labels, dtype):
    x = np.arange(40)
    y = pd.Series([labels[value >= 20] for value in x.tolist()], dtype=dtype)
    predicted = HUGIMLClassifier().fit(x[:, None], y).predict([[0], [39]]).tolist()
    assert [(label, type(label)) for label in predicted] == [(v, type(v)) for v in labels]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.linspace(0, 1, 60), "continuous"),
        (np.arange(60), "continuous"),
        (np.zeros(60), "one class"),
        (["a", None] * 30, "missing"),
        (np.array(["a", 1] * 30, object), "mixes text"),
        ([0, 1] * 20, "inconsistent numbers"),
    ],
)
def test_bad_targets_are_refused(mixed_table, y, message):
    with pytest.raises(ValueError, match=message):
        HUGIMLClassifier().fit(mixed_table(rows=60)[0], y)


@pytest.mark.parametrize(
    "params", [{"method": "best"}, {"penalty": 0}, {"max_length": 1.5}, {"class_weight": {7: 1}}]
)
def test_bad_parameters_are_named(mixed_table, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        HUGIMLClassifier(**params).fit(*mixed_table(rows=60))
