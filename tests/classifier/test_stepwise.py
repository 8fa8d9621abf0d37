from math import inf

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import log_loss, roc_auc_score

from hugiml.classifier import HUGIMLClassifier, fit_together, stepwise
from hugiml.classifier.background import background_ridge
from hugiml.classifier.bins import cut
from hugiml.classifier.exchange import Pool, exchange
from hugiml.classifier.scan import scan
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import MISSING, RAMP, RANGE, Factor, Term, evaluate
from hugiml.columns import Column

CONCEPTS = {
    "an odd number": (7, lambda bits: bits.sum(axis=1) % 2 == 1),
    "exactly 3": (6, lambda bits: bits.sum(axis=1) == 3),
    "at least": (7, lambda bits: bits.sum(axis=1) >= 4),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wording", CONCEPTS)
def test_counting_concepts_are_found_in_any_columns_and_signs(wording, seed):
    rng = np.random.default_rng(seed)
    size, concept = CONCEPTS[wording]
    X = rng.integers(0, 2, (2500, 20 + 12 * seed))
    truth = concept(X[:, rng.permutation(X.shape[1])[:size]] ^ rng.integers(0, 2, size))
    y = truth ^ (rng.random(2500) < 0.06)
    model = HUGIMLClassifier().fit(X[:1500], y[:1500])
    assert model.term_table().term[0].startswith(wording)
    assert model.score(X[1500:], truth[1500:]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_keeps_next_to_no_terms(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(1000, 25)), rng.integers(0, 2, 1000)
    assert HUGIMLClassifier().fit(X, y).inspection_units_ <= 2


def test_many_small_effects_are_kept_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 30))
    y = X.sum(axis=1) / 4 + rng.logistic(size=2300) > 0
    model = HUGIMLClassifier().fit(X[:300], y[:300])
    best = roc_auc_score(y[300:], X[300:].sum(axis=1))
    assert roc_auc_score(y[300:], model.decision_function(X[300:])) > best - 0.06


def test_small_additive_effects_give_an_additive_model_and_penalty_1_keeps_little():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (1000, 20))
    y = X[:, 0] * 1.5 + X.sum(axis=1) * 0.3 + rng.logistic(size=1000) > 3.7
    default, strict = fit_together([HUGIMLClassifier(), HUGIMLClassifier(penalty=1)], X, y)
    assert default.inspection_units_ == len(default.term_table()) - 1 > 12
    assert 1 <= strict.inspection_units_ <= 6


@pytest.mark.parametrize("seed", range(6))
def test_at_penalty_1_no_long_term_stands_for_many_weak_effects(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, (1000, 30))
    y = X.sum(axis=1) * 0.35 + rng.logistic(size=1000) > 7
    model = HUGIMLClassifier(penalty=1).fit(X, y)
    assert model.inspection_units_ == len(model.term_table()) - 1


def test_very_many_classes_come_near_the_best_rule_and_ignore_noise():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 2, (60, 5)), np.arange(3000) % 60
    X = np.hstack([centres[y] + rng.normal(size=(3000, 5)), rng.normal(size=(3000, 2))])
    model = HUGIMLClassifier().fit(X[:1200], y[:1200])
    nearest = ((X[1200:, None, :5] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert model.score(X[1200:], y[1200:]) > (nearest == y[1200:]).mean() - 0.1
    blind = HUGIMLClassifier().fit(X[:1200, 5:], y[:1200])
    assert log_loss(y[1200:], blind.predict_proba(X[1200:, 5:])) < np.log(60) + 0.05


def test_the_teacher_helps_on_a_smooth_boundary(monkeypatch):
    X, y = make_moons(3200, noise=0.3, random_state=0)
    taught = HUGIMLClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
    monkeypatch.setattr(stepwise, "MIN_TAUGHT_ROWS", 1000)
    alone = HUGIMLClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
    assert log_loss(y[200:], taught) < log_loss(y[200:], alone)


@pytest.mark.parametrize("digit", range(4))
def test_lower_penalties_keep_separable_classes_apart(digit):
    X, y = load_digits(n_class=4, return_X_y=True)
    models = [HUGIMLClassifier(penalty=penalty) for penalty in (1, 0.7, 0.5, 0.35, 0.25)]
    pair = (y == digit) | (y == (digit + 1) % 4)
    for model in fit_together(models, X[pair], y[pair]):
        assert model.score(X[pair], y[pair]) > 0.96


def test_limits_hold(mixed_table):
    X, y = mixed_table()
    assert 0 < HUGIMLClassifier(max_units=5, penalty=0.06).fit(X, y).inspection_units_ <= 5
    additive = HUGIMLClassifier(max_length=1).fit(X, y)
    assert additive.inspection_units_ == len(additive.term_table()) - 1
    shares = HUGIMLClassifier(patterns_only=True).fit(X, y).contributions(X)
    assert shares.nunique().max() == 2


def test_searching_a_sample_keeps_a_rare_class_calibrated(monkeypatch):
    monkeypatch.setattr(stepwise, "SEARCH_ROWS", 400)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 5))
    y = 2 * X[:, 3] + rng.logistic(size=10_000) > 6
    chance = HUGIMLClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert chance.mean() == pytest.approx(y.mean())
    assert roc_auc_score(y, chance) > roc_auc_score(y, X[:, 3]) - 0.01


@pytest.mark.parametrize("seed", range(6))
def test_scan_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    levels, centred = [0.0, 1.0, 2.5, 3.0, 7.0, 9.0], seed % 2 == 1
    values = rng.choice([*levels, np.nan], (1, 300))
    parent = (rng.normal(size=300) * (rng.random(300) < 0.7)).astype(np.float32)
    g, h = rng.normal(size=300), rng.random(300)

    def gain(factor, unit=1):
        term = evaluate([Term((factor,))], values, float)[0] * parent * unit
        if centred:
            term -= parent * (h * parent @ term) / (h * parent @ parent)
        return (g @ term) ** 2 / (2 * (h @ term**2 + 0.5))

    conditions = [Factor(0, MISSING), Factor(0, RANGE)]
    conditions += [Factor(0, RANGE, *ends) for x in levels[1:] for ends in [(x, inf), (-inf, x)]]
    spans = [(a, b) for i, a in enumerate(levels) for b in levels[i + 2 :]]
    ramps = [Factor(0, RAMP, a, b, end, b - a) for a, b in spans for end in (a, b)]
    bins = cut(values, [InputColumn(Column("x"))], np.ones(300), 8)
    (first, condition), (second, ramp) = scan(
        bins, parent, g, h, 0.5, np.arange(1), 1, centred, True
    )
    assert [first, gain(condition)] == pytest.approx([max(map(gain, conditions))] * 2)
    assert [second, gain(ramp, 0.5)] == pytest.approx([max(map(gain, ramps))] * 2)


@pytest.mark.parametrize("seed", range(6))
def test_no_single_exchange_improves_the_chosen_subset(seed):
    rng = np.random.default_rng(seed)
    design = np.vstack([np.ones(80), rng.normal(size=(11, 80)) + rng.normal(size=80)]).astype("f4")
    hessian = design.astype(float) @ design.T + np.eye(12)
    target = design @ (rng.normal(0, 0.3, 12) @ design + rng.normal(size=80))
    cost, units = np.r_[0, rng.uniform(0.5, 3, 11)], np.r_[0, rng.integers(1, 3, 11)]

    def solve(subset):
        subset = sorted(subset)
        coef = np.linalg.solve(hessian[np.ix_(subset, subset)], target[subset])
        return coef, cost[subset].sum() - coef @ target[subset] / 2

    share, original = np.full(80, 1 / 80), np.zeros(12, bool)
    kept, coef, _ = exchange(
        Pool(hessian, target, cost, units, original, np.zeros(12), design, share), 4, 7
    )
    expected, objective = solve(kept)
    assert coef == pytest.approx(expected)
    assert units[kept].sum() <= 7
    for leaving in [None, *kept[1:]]:
        for joining in range(12):
            subset = list(set(kept) - {leaving} | {joining})
            assert units[subset].sum() > 7 or solve(subset)[1] > objective - 0.01


def test_background_evidence_is_the_gaussian_marginal_likelihood():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(60), rng.normal(size=(60, 5))])
    y = X @ rng.normal(0, 0.4, 6) + rng.normal(size=60)
    ridge, evidence = background_ridge(X.T @ X, X.T @ y, np.array([0]), np.arange(6) > 0)

    def likelihood(variance):
        covariance = np.eye(60) + 1e5 + variance * X[:, 1:] @ X[:, 1:].T
        return multivariate_normal(cov=covariance).logpdf(y)

    assert evidence == pytest.approx(likelihood(1 / ridge) - likelihood(0), abs=1e-4)
    assert likelihood(1 / ridge) > max(likelihood(2 / ridge), likelihood(0.5 / ridge))
