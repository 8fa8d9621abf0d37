"""Weights for averaging the trials, chosen on their held-out outputs."""

from collections.abc import Callable
from itertools import product

import numpy as np

from hugiml.kgpip.folds import SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits
from hugiml.kgpip.losses import essentials, penalties
from hugiml.kgpip.objective import HeldOutRows

_BLOCKS = 24
_BAGS = 16
_BAGGED_ROWS = 16_000  # in all bags together, where each costs a pass over the rows
_PICKS = 16
_FLATTERED_ROWS = 30
_CHANCE_ROWS = 12  # a gain of the loss of so many rows may be luck
_MOST_MEMBERS = 10
_LEAST_WEIGHT = 0.035
_NUDGES = (8, 0.25, -0.5)  # weight given to a trial, or the share of its own that is taken away
_NUDGING_ROUNDS = 2

# From the picks so far (bags, trials) and their number, the loss of each next pick (bags, trials).
NextLosses = Callable[[np.ndarray, int], np.ndarray]


def select(
    trials: list[Trial], folds: SearchFolds, depth: int, row_seconds: float
) -> dict[Trial, float]:
    """Caruana's greedy selection, repeated on resampled rows so that a small table's noise does not
    decide it. The members come heaviest first, and together predict a row within `row_seconds`.
    """
    rows, random = folds.held_out(depth), np.random.default_rng(folds.seed)
    bagged = _squared_bags if rows.objective.loss == "squared" else _row_bags
    bags, next_losses = bagged(rows, [trial.predictions(depth) for trial in trials], random)
    # Tuning and early stopping flatter each learner by an amount that falls with the rows.
    learners = np.array([trial.spec.learner for trial in trials])
    least = next_losses(np.zeros((bags, len(trials))), 0).mean(0).min()
    flattery = (learners[:, None] == learners) * least * _FLATTERED_ROWS / len(rows.y)
    # Few groups flatter it far more: by about two parameters for each fold's stopping, and two for
    # the tuning. A linear model, which cannot learn each group by heart, is spared.
    optimism = 4 * (depth + 1) * (1 / rows.independent - 1 / len(rows.y))
    handicaps = least * optimism * (learners != "linear")
    # The best of many trials is partly the luckiest: each doubling counts as one more parameter.
    handicaps += least * 2 * np.log2([1 + trial.tuning for trial in trials]) / rows.independent

    def penalised(counts: np.ndarray, picked: int) -> np.ndarray:
        penalty = _quadratic(flattery[None], counts, picked) + handicaps / (picked + 1)
        return next_losses(counts, picked) + penalty

    costs = np.array([trial.row_seconds for trial in trials])
    allowed = np.ones(len(trials), bool)
    while True:
        weights = _greedy(penalised, bags, allowed)
        heaviest = _heaviest(weights)
        if costs[heaviest].sum() <= row_seconds or allowed.sum() == 1:
            return _members(trials, weights)
        allowed[heaviest[np.argmin(weights[heaviest] / costs[heaviest])]] = False


def refined(
    members: dict[Trial, float],
    trials: list[Trial],
    folds: SearchFolds,
    depth: int,
    limits: TimeLimits,
) -> dict[Trial, float]:
    """Move weight between the trials where the metric itself gains more than chance explains."""
    rows = folds.held_out(depth)
    outputs = np.stack([trial.predictions(depth) for trial in trials])
    costs = np.array([trial.row_seconds for trial in trials])
    weights = np.array([members.get(trial, 0) for trial in trials], np.float32)
    least = rows.judged(np.tensordot(weights, outputs, 1))[0]
    # A metric of classes is as noisy as its rarer class is small, or for many, its second largest.
    rarer = np.sort(np.bincount(rows.y, minlength=2))[-2] / len(rows.y) if rows.classes else 1
    chance = max(_CHANCE_ROWS / rows.independent, (1 + rarer * rows.independent) ** -0.5)
    for _ in range(_NUDGING_ROUNDS):
        before = least
        for index, nudge in product(range(len(trials)), _NUDGES):
            moved = weights.copy()
            moved[index] += nudge if nudge > 0 else nudge * moved[index]
            moved /= moved.sum()
            is_too_slow = not weights[index] and costs[moved > 0].sum() > limits.row_seconds
            if not limits.left or is_too_slow or np.allclose(moved, weights):
                continue
            loss = rows.judged(np.tensordot(moved, outputs, 1))[0]
            if loss < least * (1 - chance):
                least, weights = loss, moved
        if least == before:
            break
    return _members(trials, weights.astype(float))


def _heaviest(weights: np.ndarray) -> np.ndarray:
    heaviest = np.argsort(-weights, kind="stable")[:_MOST_MEMBERS]
    return heaviest[weights[heaviest] >= min(_LEAST_WEIGHT, weights.max())]


def _members(trials: list[Trial], weights: np.ndarray) -> dict[Trial, float]:
    heaviest = _heaviest(weights)
    return {trials[index]: float(weights[index] / weights[heaviest].sum()) for index in heaviest}


def _greedy(next_losses: NextLosses, bags: int, allowed: np.ndarray) -> np.ndarray:
    """The bags' mean weights, each found by adding the best trial again and again."""
    counts = np.zeros((bags, len(allowed)))
    for picked in range(_PICKS):
        losses = next_losses(counts, picked)
        counts[np.arange(bags), np.where(allowed, losses, np.inf).argmin(1)] += 1
    return counts.mean(0) / _PICKS


def _quadratic(grams: np.ndarray, counts: np.ndarray, picked: int) -> np.ndarray:
    """`w @ gram @ w` for the weights after each next pick, less what all picks share."""
    overlaps = (counts[:, None] @ grams)[:, 0]
    return (2 * overlaps + np.diagonal(grams, axis1=1, axis2=2)) / (picked + 1) ** 2


def _squared_bags(
    rows: HeldOutRows, outputs: list[np.ndarray], random: np.random.Generator
) -> tuple[int, NextLosses]:
    """The squared loss of any average follows from the products of the trials' errors."""
    errors = np.stack([rows.errors(output) for output in outputs])
    block_of = rows.units % _BLOCKS
    blocks = (errors[:, block_of == block].reshape(len(errors), -1) for block in range(_BLOCKS))
    products = np.stack([block @ block.T for block in blocks]).astype(float)
    grams = np.tensordot(random.exponential(size=(_BAGS, _BLOCKS)), products, 1) / len(rows.y)
    return _BAGS, lambda counts, picked: _quadratic(grams, counts, picked)


def _row_bags(
    rows: HeldOutRows, outputs: list[np.ndarray], random: np.random.Generator
) -> tuple[int, NextLosses]:
    loss, count = rows.objective.loss, len(rows.y)
    parts = np.stack([essentials(loss, output, rows.y) for output in outputs])  # (trials, rows)
    bags = int(np.clip(_BAGGED_ROWS // count, 1, _BAGS))
    shares = random.exponential(size=(bags, count))[:, rows.units]
    shares = shares if bags > 1 else np.ones((1, count))
    shares = (shares * (1 if rows.weights is None else rows.weights) / count).astype(np.float32)

    def next_losses(counts: np.ndarray, picked: int) -> np.ndarray:
        averages = ((counts.astype(np.float32) @ parts)[:, None] + parts) / (picked + 1)
        return (penalties(loss, averages) @ shares[:, :, None])[:, :, 0]

    return bags, next_losses
