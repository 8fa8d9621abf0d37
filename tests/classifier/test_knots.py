import numpy as np
import pytest

from hugiml import HUGIMLRegressor
from hugiml.classifier import pupil
from hugiml.classifier.knots import KnotMover
from hugiml.classifier.losses import SquaredError
from hugiml.classifier.newton import Penalties, minimise
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.terms import INTERCEPT, RAMP, Factor, Term, evaluate


def product(first, second):
    return [INTERCEPT, Term((Factor(0, RAMP, *first), Factor(1, RAMP, *second)))]


@pytest.mark.parametrize("seed", range(3))
def test_steps_reach_the_true_ends_and_origins_of_a_product(seed):
    values = np.random.default_rng(seed).integers(0, 40, (2, 1500)).astype(float)
    truth, terms = product((8, 30, 14), (5, 22, 18)), product((12, 25, 12), (9, 27, 27))
    loss = SquaredError(evaluate(truth, values, float)[1], np.ones(1500), np.zeros(1500))
    mover, zeros = KnotMover(SumProblem(values, [], [loss], {})), np.zeros(2)
    design = evaluate(terms, values)
    for _ in range(8):
        fit = minimise(design, loss, Penalties(zeros, zeros, zeros), zeros)
        terms, design = next(mover.moves(terms, design, fit, zeros))
    assert terms == truth


def test_a_full_model_gains_from_moved_knots_which_are_values_of_the_table(monkeypatch):
    X = np.random.default_rng(0).uniform(-2, 2, (2600, 3))
    y = np.tanh(2 * X[:, 0]) * np.exp(X[:, 1] / 2) + np.sin(1.5 * X[:, 2])
    moved = HUGIMLRegressor(max_units=8).fit(X[:600], y[:600])
    monkeypatch.setattr(pupil, "KNOT_STEPS", 0)
    placed = HUGIMLRegressor(max_units=8).fit(X[:600], y[:600])
    assert 1 - moved.score(X[600:], y[600:]) < 0.9 * (1 - placed.score(X[600:], y[600:]))
    assert moved.inspection_units_ <= 8
    for factor in (f for part in moved._fitted().sums[0].parts for f in part.term.factors):
        assert {factor.low, factor.high} <= {*X[:600, factor.column], -np.inf, np.inf}
