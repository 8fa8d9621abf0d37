from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, ortho_group
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score, roc_auc_score

from hugiml.kgpip import spaces
from hugiml.kgpip.generated import Arithmetic, CrossEncode
from hugiml.kgpip.learners.kernel import KernelLearner
from hugiml.kgpip.learners.layers import Architecture
from hugiml.kgpip.learners.optimiser import Adam
from hugiml.kgpip.learners.process import GaussianProcessLearner
from hugiml.kgpip.limits import TimeLimits
from hugiml.kgpip.pipelines import MODELS, STEPS, FitContext, PipelineSpec, steps_for
from hugiml.kgpip.preprocessors import ColumnScreen, TargetEncode
from hugiml.kgpip.refitting import fitted
from hugiml.kgpip.staples import STAPLES
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.table import EncodedRows, ReadingBounds, TableEncoder
from hugiml.kgpip.workers import lean

QUICK = {"rounds": 40, "learning_rate": 0.2, "trees": 8, "epochs": 8, "steps": 8}


@pytest.fixture(autouse=True)
def _lean():
    with lean():
        yield


def spec(learner, steps, rows):
    settings = spaces.completed(learner, QUICK)
    return PipelineSpec(steps_for(Skeleton(steps, learner), rows), learner, settings)


def numeric(numbers):
    return EncodedRows(numbers.astype(np.float32), np.zeros((len(numbers), 0), np.int32))


@pytest.mark.parametrize("learner", MODELS)
def test_every_learner_learns_from_numbers_categories_and_text_together(learner, mixed):
    (X, y), (new, truth) = mixed(), mixed(seed=1)
    encoder = TableEncoder(ReadingBounds()).fit(X)
    rows = encoder.transform(X)
    model = fitted(spec(learner, (), rows), rows, y.astype(np.float32), FitContext(), 0)
    # Any two of the three columns explain two thirds.
    assert r2_score(truth, model.predict(encoder.transform(new))) > 0.7


@pytest.mark.parametrize("learner", MODELS)
@pytest.mark.parametrize("columns", [["id"], ["level"], ["empty"], ["text", "level", "number"]])
def test_any_skeleton_gives_probabilities_even_without_time_or_a_class(learner, columns, mixed):
    X, signal = mixed(40)
    y = 2 * (signal > 0)
    rows = TableEncoder(ReadingBounds()).fit(X[columns]).transform(X[columns])
    for steps in [(), ("select", "quantile", "spline"), ("cross-encode",), tuple(STEPS)]:
        model = fitted(spec(learner, steps, rows), rows, y, FitContext(4), 0, TimeLimits(0, 1e-9))
        probabilities = model.predict(rows)
        assert probabilities.shape == (40, 4)
        np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-4)


def test_target_encoding_tells_a_training_row_nothing_of_its_own_target():
    y = np.random.default_rng(0).normal(size=2000).astype(np.float32)
    rows = EncodedRows(
        np.zeros((2000, 0), np.float32), (np.arange(2000, dtype=np.int32) // 2)[:, None]
    )
    step = TargetEncode()
    assert abs(np.corrcoef(step.fit_transform(rows, y).numbers[:, 0], y)[0, 1]) < 0.1
    assert np.corrcoef(step.transform(rows).numbers[:, 0], y)[0, 1] > 0.6


def test_the_kernel_machine_is_kernel_ridge_in_its_metric():
    X = np.random.default_rng(0).normal(size=(150, 3))
    y = np.sin(X[:, 0]) + X[:, 1]
    settings = spaces.completed("svm", {"kernel": "gaussian", "metric": "full", "penalty": 0.1})
    machine = KernelLearner(settings).fit(numeric(X), y)
    placed = X @ machine.metric_
    oracle = KernelRidge(0.1, kernel="rbf", gamma=1).fit(placed, y - y.mean())
    expected = oracle.predict(placed) + y.mean()
    np.testing.assert_allclose(machine.predict(numeric(X))[:, 0], expected, atol=2e-3)


def test_the_kernel_machine_in_cells_uses_rows_beyond_one_cell():
    X = np.random.default_rng(0).uniform(-3, 3, size=(2300, 2))
    y = np.sin(3 * X[:, 0]) * np.sin(3 * X[:, 1])
    settings = spaces.completed("svm", {"cell_rows": 200, "penalty": 0.001})
    machine = KernelLearner(settings).fit(numeric(X[:2000]), y[:2000])
    assert len(machine.cells_) > 1
    assert r2_score(y[2000:], machine.predict(numeric(X[2000:]))) > 0.95


@pytest.mark.parametrize("activation", ["silu", "relu"])
@pytest.mark.parametrize("embedded", [[], [1, 3]])
def test_the_networks_gradient_matches_finite_differences(activation, embedded):
    random = np.random.default_rng(0)
    network = Architecture(4, np.array(embedded, int), [5, 5], 3, activation)
    X, y = random.normal(size=(7, 4)), random.integers(3, size=7)
    masks = 2.0 * random.integers(2, size=(2, 7, 5))
    weights = network.initial(random, y, frequency=2).astype(float)
    layers, gradient = network.views(weights), np.zeros_like(weights)
    done = network.forward(layers, X, masks)
    network.backward(layers, done, done.outputs - np.eye(3)[y], network.views(gradient))

    def loss(flat):
        return -np.log(network.forward(network.views(flat), X, masks).outputs[range(7), y]).sum()

    nudges = 1e-6 * np.eye(len(weights))
    expected = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_steps_in_the_eigenbases_solve_an_ill_conditioned_problem_sooner():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 8)) * np.geomspace(1, 0.01, 8) @ ortho_group.rvs(8, random_state=0)
    truth, errors = random.normal(size=(8, 4)), []
    for turned in (lambda flat: [], lambda flat: [flat.reshape(8, 4)]):
        adam, weights = Adam(32, turned), np.zeros((8, 4))
        for rate in np.linspace(0.1, 0, 150):
            adam.gradient[:] = (X.T @ X @ (weights - truth)).ravel()
            weights -= rate * adam.direction().reshape(8, 4)
        errors.append(np.abs(weights - truth).mean())
    assert errors[1] < errors[0] / 3


def process(X, y, **settings):
    return GaussianProcessLearner(spaces.completed("gaussian-process", settings)).fit(numeric(X), y)


@pytest.mark.parametrize(("kernel", "order"), [("rough", 0.5), ("smooth", 1.5)])
def test_the_gaussian_process_has_scikit_learns_predictions_and_slopes(kernel, order):
    X = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model, y = process(X, y, kernel=kernel, steps=3), y - y.mean()
    ramps, found = model.ramps_.of(X), model.covariance_

    def gram(stretches, gains, signal, noise):
        places, terms = model.ramps_.by_column(ramps * stretches), (ramps * gains).astype(float)
        prior = signal * Matern(np.sqrt(2 * order), nu=order)(places) + terms @ terms.T
        return prior, prior + (noise + 3e-4) * np.eye(60)

    prior, noisy = gram(*found)
    predicted = model.predict(numeric(X))[:, 0] - model.mean_
    np.testing.assert_allclose(predicted, prior @ np.linalg.solve(noisy, y), atol=5e-3)
    slopes = model._slopes(ramps, y[:, None], np.ones(60))
    for name, value in found._asdict().items():
        way = np.random.default_rng(0).normal(size=np.shape(value))
        moved = (found._replace(**{name: value * np.exp(step * way)}) for step in (-1e-3, 1e-3))
        before, after = (multivariate_normal(cov=gram(*one)[1]).logpdf(y) for one in moved)
        slope = np.sum(getattr(slopes, name) * way)
        assert slope == pytest.approx((before - after) / 2e-3, rel=0.02, abs=0.02)


def test_the_gaussian_process_ignores_useless_columns():
    X = np.random.default_rng(0).normal(size=(500, 12))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    scores = [
        r2_score(y[250:], process(X[:250], y[:250], steps=steps).predict(numeric(X[250:])))
        for steps in (1, 40)
    ]
    assert scores[0] < 0.3 < 0.7 < scores[1]


def test_arithmetic_finds_the_ratio_that_matters():
    X = np.random.default_rng(0).lognormal(size=(1000, 8))
    y = (X[:, 2] > 1.5 * X[:, 5]).astype(int)
    added = Arithmetic(2).fit(numeric(X[:500]), y[:500]).transform(numeric(X[500:])).numbers[:, 8:]
    assert max(abs(roc_auc_score(y[500:], column) - 0.5) for column in added.T) == pytest.approx(
        0.5
    )


def test_crossed_encoding_finds_a_pairs_effect_and_leaks_no_target():
    random = np.random.default_rng(0)
    level, number = random.integers(12, size=(2, 3000))
    rows = EncodedRows(number[:, None].astype(np.float32), level[:, None].astype(np.int32))

    def correlation(y):
        added = CrossEncode().fit_transform(rows, y).numbers[:, 1:]
        return max(np.corrcoef(column, y)[0, 1] for column in added.T)

    assert correlation(random.normal(size=(12, 12))[level, number]) > 0.95
    assert correlation(random.normal(size=3000)) < 0.08


@pytest.mark.parametrize("staple", STAPLES)
def test_every_staple_learns_and_its_settings_are_in_range(staple, mixed):
    learner, (X, y) = staple.skeleton.learner, mixed()
    for start in staple.starts:
        assert start.items() <= spaces.completed(learner, start).items()
    rows = TableEncoder(ReadingBounds()).fit(X).transform(X)
    settings = spaces.completed(learner, staple.starts[0] | {"rounds": 80, "epochs": 20})
    chosen = PipelineSpec(steps_for(staple.skeleton, rows), learner, settings)
    for seed in range(3):  # a network that is wider than its batches could diverge for some
        model = fitted(chosen, rows[:180], y[:180].astype(np.float32), FitContext(), seed)
        assert r2_score(y[180:], model.predict(rows[180:])) > 0.65


def test_levels_are_read_by_value_whatever_holds_them():
    train = pd.DataFrame({"c": pd.Categorical(["b", "b", "a", "a", None, None, "once"])})
    encoder = TableEncoder(ReadingBounds()).fit(train)
    new = pd.DataFrame({"c": np.array(["a", None, "b", "once", "never"], object)})
    expected = [*encoder.transform(train).codes[[2, 4, 0], 0], 0, 0]
    assert encoder.transform(new).codes[:, 0].tolist() == expected
    assert len(set(expected)) == 4


def test_large_numbers_keep_their_small_differences():
    table = pd.DataFrame({"stamp": 1.7e12 + np.arange(50)})
    steps = np.diff(TableEncoder(ReadingBounds()).fit(table).transform(table).numbers[:, 0])
    assert (steps == steps[0]).all()
    assert steps[0] > 0


def test_numbers_over_many_orders_of_magnitude_keep_their_order():
    table = pd.DataFrame({"x": np.r_[np.zeros(300), 10.0 ** np.arange(28)]})
    numbers = TableEncoder(ReadingBounds()).fit(table).transform(table).numbers[:, 0]
    assert (np.diff(numbers[299:]) > 0).all()
    assert np.isfinite(np.square(numbers).sum())


def test_of_too_many_columns_the_related_ones_are_kept():
    numbers = np.random.default_rng(0).normal(size=(300, 200))
    y = (numbers[:, 17] + numbers[:, 150] > 0).astype(int)
    assert ColumnScreen(2, most=2).fit(numeric(numbers), y).kept_.tolist() == [17, 150]


@pytest.mark.parametrize("role", ["groups", "times"])
def test_target_encoding_tells_a_row_nothing_of_its_own_group_or_time(role):
    level = np.arange(1000, dtype=np.int32) // 10
    y = np.random.default_rng(0).normal(size=100).astype(np.float32)[level]
    rows = EncodedRows(np.zeros((1000, 0), np.float32), level[:, None])
    assert np.corrcoef(TargetEncode().fit_transform(rows, y).numbers[:, 0], y)[0, 1] > 0.9
    assert not TargetEncode().fit_transform(replace(rows, **{role: level}), y).numbers[:, 0].any()


@pytest.mark.parametrize("learner", MODELS)
def test_every_learner_believes_the_heavier_rows(learner):
    x = np.random.default_rng(0).normal(size=(400, 1))
    sign = np.resize([1, -1], 400)
    rows = replace(numeric(x), weights=np.where(sign > 0, 1.98, 0.02).astype(np.float32))
    chosen = spec(learner, (), rows)
    chosen.settings.update({"min_samples_leaf": 8} if "trees" in chosen.settings else {})
    model = fitted(chosen, rows, (sign * x[:, 0]).astype(np.float32), FitContext(), 0)
    assert r2_score(x + 0.1, model.predict(numeric(x + 0.1))) > 0.7


@pytest.mark.parametrize("learner", ["lightgbm", "xgboost", "mlp"])
def test_under_the_absolute_loss_a_learner_finds_the_median(learner):
    random = np.random.default_rng(0)
    rows, y = numeric(random.normal(size=(600, 1))), 5.0 * (random.random(600) < 0.15)
    chosen = spec(learner, (), rows)
    mean, median = (
        np.median(fitted(chosen, rows, y, FitContext(loss=loss), 0).predict(rows))
        for loss in ("squared", "absolute")
    )
    assert abs(median) < 0.1 < 0.4 < mean
