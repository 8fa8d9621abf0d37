"""Weights for averaging the trials, chosen on their held-out errors."""

import numpy as np

from hugiml.kgpip.folds import SearchFolds, Trial

_BLOCKS = 24
_BAGS = 16
_PICKS = 16
_FLATTERED_ROWS = 12
_MOST_MEMBERS = 10
_LEAST_WEIGHT = 0.035


def select(
    trials: list[Trial], folds: SearchFolds, depth: int, row_seconds: float
) -> dict[Trial, float]:
    """Caruana's greedy selection, repeated on resampled rows so that a small table's noise does not
    decide it. The members come heaviest first, and together predict a row within `row_seconds`.
    """
    errors = np.stack([folds.errors(trial, depth) for trial in trials])
    blocks = (errors[:, block::_BLOCKS].reshape(len(trials), -1) for block in range(_BLOCKS))
    products = np.stack([block @ block.T for block in blocks]).astype(float)
    resamples = np.random.default_rng(folds.seed).exponential(size=(_BAGS, _BLOCKS))
    grams = np.tensordot(resamples, products, 1)
    # Tuning and early stopping flatter each learner by an amount that falls with the rows.
    learners = np.array([trial.spec.learner for trial in trials])
    least = np.diagonal(products.sum(0)).min()
    grams += (learners[:, None] == learners) * least * _FLATTERED_ROWS / errors.shape[1]
    costs = np.array([trial.row_seconds for trial in trials])
    kept = np.arange(len(trials))
    while True:
        weights = _greedy(grams[:, kept][:, :, kept])
        heaviest = np.argsort(-weights, kind="stable")[:_MOST_MEMBERS]
        heaviest = heaviest[weights[heaviest] >= min(_LEAST_WEIGHT, weights.max())]
        if costs[kept[heaviest]].sum() <= row_seconds or len(kept) == 1:
            total = weights[heaviest].sum()
            return {trials[kept[index]]: float(weights[index] / total) for index in heaviest}
        kept = np.delete(kept, heaviest[np.argmin(weights[heaviest] / costs[kept[heaviest]])])


def _greedy(grams: np.ndarray) -> np.ndarray:
    """The mean weights that minimise `w @ gram @ w`, adding one trial at a time."""
    bags = np.arange(len(grams))
    counts, overlaps = np.zeros((2, *grams.shape[:2]))
    for _ in range(_PICKS):
        picks = (2 * overlaps + np.diagonal(grams, axis1=1, axis2=2)).argmin(1)
        counts[bags, picks] += 1
        overlaps += grams[bags, picks]
    return counts.mean(0) / _PICKS
