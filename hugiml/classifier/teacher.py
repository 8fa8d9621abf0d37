"""A stronger model, whose predictions replace the noisy target when the final terms are chosen.

It blends the terms that were found on the target itself, boosted trees and a Gaussian process.
It labels the training rows and mixtures of them, and is then thrown away.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hugiml.classifier.bins import Bins
from hugiml.classifier.boosting import TreeScores
from hugiml.classifier.losses import LogLoss, Loss
from hugiml.classifier.problem import SumProblem
from hugiml.classifier.smoother import smooth
from hugiml.classifier.softmax import joint_loss

LESSON_ROWS = 1200  # that a smaller table is filled up to
ROWS_A_NAT = 4  # more of them for a target that has more to teach
MOST_LESSON_ROWS = 6000
SMALL_TABLE = 3000  # rows, up to which a lesson holds none of the target itself
MIXTURES_OF_A_ROW = 5
SWAPPED_CELLS = 0.15
MOST_SHARE = 0.7
HALF_ROWS = 10_000
USUAL_SHARES = (0.12, 0.42, 0.46)  # of the terms, the trees and the smoother
SHARE_PRIOR = 15
TRUST = 0.3  # in the held rows, which are few, and which flatter the terms
SHARES = np.array([(a, b, 8 - a - b) for a in range(9) for b in range(9 - a)]) / 8
SHARPENINGS = np.linspace(0.8, 1.6, 9)
SHARPENING_PRIOR = 20


class Mixtures(NamedTuple):
    """The training rows, then copies of them in which some cells come from another row."""

    problem: SumProblem
    bins: Bins


def mixture_count(rows: int, signal: float) -> int:
    """How many mixtures a table needs, whose terms gain so many nats."""
    wanted = min(LESSON_ROWS + ROWS_A_NAT * round(max(signal, 0), -1), MOST_LESSON_ROWS)
    return int(np.clip(wanted - rows, 0, MIXTURES_OF_A_ROW * rows))


def mix_rows(problem: SumProblem, bins: Bins, extra: int) -> Mixtures:
    """More rows on which to ask the teacher, which together weigh as much as the problem's."""
    n, rng = len(problem.weight), np.random.default_rng(0)
    bases = np.concatenate([np.arange(n), rng.permutation(max(n, extra))[:extra] % n])
    mixed, codes = problem.on_rows(bases), bins.codes[bases]
    donors = rng.choice(n, extra, p=problem.weight / problem.weight.sum())
    swapped = rng.random((len(problem.columns), extra)) < SWAPPED_CELLS
    np.copyto(mixed.values[:, n:], problem.values[:, donors], where=swapped)
    np.copyto(codes[n:], bins.codes[donors], where=swapped.T)
    weight = mixed.weight * (problem.weight.sum() / mixed.weight.sum())
    losses = [replace(loss, weight=weight) for loss in mixed.losses]
    return Mixtures(mixed._replace(losses=losses), bins._replace(codes=codes))


def target_share(rows: int) -> float:
    """The share of the target itself in a lesson. A large table shows detail that trees miss."""
    return MOST_SHARE * max(rows - SMALL_TABLE, 0) / (rows + HALF_ROWS)


def teach(
    problem: SumProblem,
    mixtures: Mixtures,
    trees: TreeScores,
    scores: np.ndarray,
    unseen: np.ndarray,
) -> SumProblem:
    """The mixed rows, with the teacher's predictions as their target.

    The terms give the mixed rows `scores`, and would give the training rows `unseen` had they
    not learned from them. Both are sums × rows.
    """
    guess = unseen.copy()
    guess[:, trees.held_rows] = 0.4 * unseen[:, trees.held_rows] + 0.6 * trees.held_scores
    smoothed, left_out = smooth(problem, mixtures.bins, trees, guess)
    rows = trees.held_rows
    held = [loss.on_rows(rows) for loss in problem.losses]
    members = np.array([unseen[:, rows], trees.held_scores, left_out])
    doubts = SHARE_PRIOR * ((SHARES - USUAL_SHARES) ** 2).sum(axis=1)
    shares = _beliefs(held, np.tensordot(SHARES, members, 1), TRUST, doubts) @ SHARES
    held_blend = np.tensordot(shares, members, 1)
    blend = np.tensordot(shares, [scores, trees.scores, smoothed], 1)
    if isinstance(held[0], LogLoss):  # an average of models is less sure than it could be
        doubts = SHARPENING_PRIOR * (SHARPENINGS - 1) ** 2
        blend *= _beliefs(held, SHARPENINGS[:, None, None] * held_blend, 1, doubts) @ SHARPENINGS
    mixed, dispersion = mixtures.problem, held[0].calibrated(held_blend[0], 0).dispersion
    means = softmax(blend, axis=0) if len(blend) > 1 else [mixed.losses[0].mean(blend[0])]
    n = len(problem.weight)
    own_share = target_share(n) * (np.arange(len(mixed.weight)) < n)
    taught = [
        replace(loss, y=mean + own_share * (loss.y - mean), dispersion=dispersion)
        for loss, mean in zip(mixed.losses, means, strict=True)
    ]
    return mixed._replace(losses=taught)


def _beliefs(held: list[Loss], blends: np.ndarray, trust: float, doubts: np.ndarray) -> np.ndarray:
    """How likely each blend is to be the best, given its loss and its prior doubt in nats."""
    losses = np.array([joint_loss(held, blend)[0] for blend in blends])
    dispersion = held[0].calibrated(blends[losses.argmin()][0], 0).dispersion
    return softmax(-trust * losses / dispersion - doubts)
