"""Gini forests from columns that are ranked once, where scikit-learn sorts at every node."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import ClassVar

import numpy as np
from sklearn.ensemble import BaseEnsemble
from sklearn.tree import DecisionTreeClassifier

from hugiml.nested_cv.shortcuts.forests import SEED_BOUND, DirectForest, tree_draws
from hugiml.nested_cv.shortcuts.gini_trees import RankedColumns, TreeLimits, add_trees, scratch_for

MAX_ROWS = 2**16  # ranks are 16-bit
_HEAVIEST_ROW = 64  # times the mean weight, so that no tree draws a row more than 255 times


class GiniForest(DirectForest):
    name = "ranked-forest"
    fused = False
    allowed: ClassVar = {
        name: rule
        for name, rule in DirectForest.allowed.items()
        if name not in ("criterion", "max_leaf_nodes")
    }
    # Deep trees end in many equally good cuts, among which the last bit decides.
    check_grid: ClassVar = {
        "n_estimators": [8],
        "min_samples_leaf": [1, 3],
        "max_features": [6],
        "random_state": [0],
    }

    def suits(self, candidate: BaseEnsemble) -> bool:
        weights = self.train.weights
        # The kernels count in whole numbers, which a bootstrap makes of any weights.
        if weights is not None and not (
            candidate.bootstrap and weights.max() <= _HEAVIEST_ROW * weights.mean()
        ):
            return False
        return super().suits(candidate) and len(self.X_train) <= MAX_ROWS

    def totals(
        self, forest: BaseEnsemble, n_features: int, sizes: list[int]
    ) -> Iterator[np.ndarray]:
        n_rows = len(self.X_train)
        key = forest.random_state, sizes[-1], n_rows, forest.bootstrap
        if self.train.weights is None:
            weights, seeds = _unweighted_draws(*key)
        else:
            weights, seeds = _stacked_draws(*key, self.train.weights)
        limits = TreeLimits(
            depth=int(min(forest.max_depth or n_rows, n_rows)),
            leaf_rows=int(forest.min_samples_leaf),
            split_rows=int(max(forest.min_samples_split, 2 * forest.min_samples_leaf)),
            features=n_features,
            fused=self.fused,
        )
        total = np.zeros((len(self.X_test), self.n_classes))
        scratch = scratch_for(self._columns, *total.shape)
        for start, stop in zip([0, *sizes], sizes, strict=False):
            trees = slice(start, stop)
            add_trees(
                self._columns, limits, scratch, weights[trees], seeds[trees], self.X_test, total
            )
            yield total

    @cached_property
    def _columns(self) -> RankedColumns:
        ranks = np.empty(self.X_train.T.shape, dtype=np.uint16)
        levels = np.zeros(self.X_train.T.shape, dtype=np.float32)
        for index, column in enumerate(self.X_train.T):
            distinct, ranks[index] = np.unique(column, return_inverse=True)
            levels[index, : len(distinct)] = distinct
        n_levels = ranks.max(axis=1).astype(np.int64) + 1
        return RankedColumns(
            self.X_train, ranks, levels, n_levels, self.target.astype(np.uint16), _tie_width()
        )


class FusedGiniForest(GiniForest):
    """For a scikit-learn compiled with fused multiply-add, as on ARM. The self-check decides."""

    fused = True


@lru_cache(maxsize=2)  # the inner folds of a table have about two sizes
def _unweighted_draws(
    seed: int, n_trees: int, n_rows: int, bootstrap: bool
) -> tuple[np.ndarray, np.ndarray]:
    return _stacked_draws(seed, n_trees, n_rows, bootstrap, None)


def _stacked_draws(
    seed: int, n_trees: int, n_rows: int, bootstrap: bool, sample_weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """How often each tree draws each row, (trees, rows), and each tree's seed, (trees,)."""
    weights = np.empty((n_trees, n_rows), dtype=np.uint8)
    seeds = np.empty(n_trees, dtype=np.int64)
    for tree, (drawn, random) in enumerate(
        tree_draws(seed, n_trees, n_rows, bootstrap, sample_weights)
    ):
        weights[tree], seeds[tree] = drawn, random.randint(SEED_BOUND)
    return weights, seeds


@cache
def _tie_width() -> np.float32:
    """scikit-learn does not cut between values up to 1e-7 apart, but some of its releases do."""
    cuts = DecisionTreeClassifier().fit([[0], [5e-8]], [0, 1]).get_depth() > 0
    return np.float32(0 if cuts else 1e-7)
