"""The teacher's boosted trees: a few bags, each stopped early on rows that it has not seen."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from hugiml.classifier.bins import Bins
from hugiml.classifier.problem import Spread, SumProblem
from hugiml.classifier.softmax import joint_loss
from hugiml.classifier.trees import MAX_DEPTH, add_trees

FOLDS = 6  # each bag holds one out
BAG_ROWS = 45_000  # of all bags together, so that a large table has one
DEPTH = 4
DEEPER_ROWS = (1000, 4000, 12_000)  # from each of these, a tree has one more level
STEPS_A_LEVEL = 5  # a target that takes long to learn gets deeper trees
SAMPLE_A_LEAF = 32  # rows
JUDGES = 256  # rows that compare splits; more on a large table, whose effects may be rare
RATE = 0.2
TREES_A_STEP = 10  # on one quadratic model of the loss
MAX_STEPS = 40
PATIENCE = 1  # steps


class TreeScores(NamedTuple):
    """What the trees predict. Scores are sums × rows."""

    scores: np.ndarray  # the bags' mean
    held_rows: np.ndarray
    held_scores: np.ndarray  # each from the bag that held the row out
    gained: float  # nats by which they beat a constant there, at their best
    explained: float  # that, as a share of the constant's loss
    merit: np.ndarray  # the gains of each column's splits


class _Bag:
    """Trees that learn from the training rows that are not `held`, and score all rows of `bins`."""

    def __init__(self, problem: SumProblem, bins: Bins, held: np.ndarray, seed: int) -> None:
        learned, self.held = np.flatnonzero(~held), np.flatnonzero(held)
        self.order = np.concatenate([learned, self.held, np.arange(len(held), len(bins.codes))])
        self.codes, self.categorical = bins.codes[self.order].T.copy(), bins.categorical
        self.losses = [loss.on_rows(learned) for loss in problem.losses]
        self.scores = np.outer(problem.constants(), np.ones(len(self.order))).astype(np.float32)
        varied = ((bins.sizes > 0).sum(axis=1) > 1) + 1e-9
        self.even, self.merit = varied / varied.sum(), 1e-9 * varied
        self.rng = np.random.default_rng(seed)

    def grow(self, step: int) -> np.ndarray:
        """Add some trees, and return the scores of the held rows."""
        n = len(self.losses[0].y)
        scores = self.scores[:, :n].astype(float)
        losses = [self.losses[0].calibrated(scores[0], 0), *self.losses[1:]]
        _, residual, curvature = joint_loss(losses, scores)
        # Half of the splits that are tried are on columns that have paid before.
        chances = (self.merit / self.merit.sum() + self.even) / 2
        depth = DEPTH + sum(n > rows for rows in DEEPER_ROWS) + step // STEPS_A_LEVEL
        depth = min(depth, MAX_DEPTH)
        add_trees(
            self.codes,
            self.categorical,
            residual.astype(np.float32),
            curvature.astype(np.float32),
            self.scores,
            self.merit,
            chances.cumsum()[:-1].searchsorted(self.rng.random(499)),
            self.rng.integers(2**63, size=1, dtype=np.uint64),
            TREES_A_STEP,
            max(SAMPLE_A_LEAF << depth, n // 2),
            max(JUDGES, n // 8),
            depth,
            RATE,
            losses[0].leaf_ridge(curvature[0]),
        )
        return self.scores[:, n : n + len(self.held)]


def boost_trees(problem: SumProblem, bins: Bins, spread: Spread) -> TreeScores:
    """Boost the bags side by side. `bins` begins with the problem's rows, and may have more."""
    n = len(problem.weight)
    # Dealing the rows in order of the target gives each fold a like share of it.
    dealt = np.lexsort([np.random.default_rng(0).random(n), *(loss.y for loss in problem.losses)])
    fold = dealt.argsort() % FOLDS
    bags = [_Bag(problem, bins, fold == k, k) for k in range(np.clip(BAG_ROWS // n, 1, FOLDS))]
    held_rows = np.concatenate([bag.held for bag in bags])
    constant = np.outer(problem.constants(), np.ones(len(held_rows)))
    first, *others = (loss.on_rows(held_rows) for loss in problem.losses)
    held = [first.calibrated(constant[0], 0), *others]
    history, best = [joint_loss(held, constant)[0]], 0
    for step in range(1, MAX_STEPS + 1):
        held_scores = np.hstack(list(spread(_Bag.grow, bags, repeat(step)))).astype(float)
        history.append(joint_loss(held, held_scores)[0])
        if history[step] < history[best] * (1 - 1e-3):
            best = step
        elif step - best >= PATIENCE + best // 5:
            break  # a little past the best for one bag, which is about the best for their mean
    scores = np.mean([bag.scores[:, bag.order.argsort()] for bag in bags], axis=0, dtype=float)
    merit = np.sum([bag.merit for bag in bags], axis=0)
    gained = history[0] - history[best]
    return TreeScores(scores, held_rows, held_scores, gained, gained / (history[0] + 1e-9), merit)
