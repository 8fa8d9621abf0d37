"""A stronger model, whose predictions replace the noisy target when the final terms are chosen.

It blends boosted trees with the terms that were found on the target itself. It labels the
training rows and mixtures of them, and is then thrown away.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hugiml.classifier.bins import Bins
from hugiml.classifier.boosting import Boosted
from hugiml.classifier.problem import Problem
from hugiml.classifier.softmax import joint_loss

LESSON_ROWS = 3000  # that a smaller table is filled up to
MIXTURES_OF_A_ROW = 5
SWAPPED_CELLS = 0.3
USUAL_SHARE = 0.38  # of the terms in the blend
# The held rows are few and flatter the terms, so only a large lead moves that share far.
SHARE_PRIOR = 30
TRUST = 0.05


class Mixtures(NamedTuple):
    """The training rows, then copies of them in which some cells come from another row."""

    problem: Problem
    bins: Bins


def mix_rows(problem: Problem, bins: Bins) -> Mixtures:
    """More rows on which to ask the teacher, which together weigh as much as the problem's."""
    n, rng = len(problem.weight), np.random.default_rng(0)
    extra = int(np.clip(LESSON_ROWS - n, 0, MIXTURES_OF_A_ROW * n))
    bases = np.concatenate([np.arange(n), rng.permutation(max(n, extra))[:extra] % n])
    mixed, codes = problem.on_rows(bases), bins.codes[bases]
    donors = rng.choice(n, extra, p=problem.weight / problem.weight.sum())
    swapped = rng.random((len(problem.columns), extra)) < SWAPPED_CELLS
    np.copyto(mixed.values[:, n:], problem.values[:, donors], where=swapped)
    np.copyto(codes[n:], bins.codes[donors], where=swapped.T)
    weight = mixed.weight * (problem.weight.sum() / mixed.weight.sum())
    losses = [replace(loss, weight=weight) for loss in mixed.losses]
    return Mixtures(mixed._replace(losses=losses), bins._replace(codes=codes))


def teach(
    problem: Problem, mixed: Problem, trees: Boosted, scores: np.ndarray, unseen: np.ndarray
) -> Problem:
    """The mixed rows, with the teacher's predictions as their target.

    The terms give the mixed rows `scores`, and would give the training rows `unseen` had they
    not learned from them. Both are sums × rows.
    """
    held = [loss.on_rows(trees.held_rows) for loss in problem.losses]
    shares, unseen = np.linspace(0, 1, 11), unseen[:, trees.held_rows]
    blends = [share * unseen + (1 - share) * trees.held_scores for share in shares]
    losses = np.array([joint_loss(held, blend)[0] for blend in blends])
    dispersion = held[0].calibrated(blends[losses.argmin()][0], 0).dispersion
    belief = softmax(-TRUST * losses / dispersion - SHARE_PRIOR * (shares - USUAL_SHARE) ** 2)
    share = round(belief @ shares, 2)
    blend = share * scores + (1 - share) * trees.scores
    means = softmax(blend, axis=0) if len(blend) > 1 else [mixed.losses[0].mean(blend[0])]
    taught = [
        replace(loss, y=mean, dispersion=dispersion)
        for loss, mean in zip(mixed.losses, means, strict=True)
    ]
    return mixed._replace(losses=taught)
