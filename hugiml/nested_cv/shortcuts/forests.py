"""Forests without the Python that surrounds each tree, which is most of a small forest's time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from sklearn.ensemble import BaseEnsemble

from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import Shortcut, is_number, key_of, one_of, whole

SEED_BOUND = np.iinfo(np.int32).max


class DirectForest(Shortcut[BaseEnsemble]):
    """Calls scikit-learn's tree builder. A smaller forest is the start of a larger one."""

    name = "direct-forest"
    needs_seed = True
    takes_weights = private.forests_draw_by_weight()
    allowed: ClassVar = {
        "n_estimators": whole(1),
        "max_depth": whole(1),
        "max_leaf_nodes": whole(2),
        "min_samples_leaf": whole(1),
        "min_samples_split": whole(2),
        "max_features": lambda value: (
            one_of(None, "sqrt", "log2")(value)
            or whole(1)(value)
            or (is_number(value) and 0 < value <= 1)
        ),
        "bootstrap": one_of(True, False),
        "criterion": one_of("entropy", "log_loss"),
        "random_state": whole(0),
        "n_jobs": lambda value: whole(-1)(value) and value != 0,
    }
    check_grid: ClassVar = {
        "n_estimators": [4],
        "max_leaf_nodes": [None, 5],
        "max_features": ["sqrt"],
        "random_state": [0],
    }

    def suits(self, candidate: BaseEnsemble) -> bool:
        # A float64 too large for a float32 is an error, which the general path reports.
        return super().suits(candidate) and self._fits_float32

    def outputs(self, family: Sequence[BaseEnsemble]) -> list[np.ndarray]:
        forest = family[0]
        n_features = _feature_count(forest.max_features, self.X_train.shape[1])
        key = (
            type(forest),
            n_features,
            key_of(forest.get_params(), ("n_estimators", "max_features")),
        )
        known: dict[int, np.ndarray] = self.remembered(key, dict)
        if sizes := sorted({member.n_estimators for member in family} - set(known)):
            for size, total in zip(sizes, self.totals(forest, n_features, sizes), strict=True):
                known[size] = self.from_probabilities(total / size, forest)
        return [known[member.n_estimators] for member in family]

    def totals(
        self, forest: BaseEnsemble, n_features: int, sizes: list[int]
    ) -> Iterator[np.ndarray]:
        """For each size, in rising order, the sum of that many trees' predictions."""
        grow = private.tree_grower(forest, n_features, self.X_train, self.target, self.n_classes)
        total = np.zeros(1)
        draws = tree_draws(
            forest.random_state, sizes[-1], len(self.X_train), forest.bootstrap, self.train.weights
        )
        for size, (weights, random) in enumerate(draws, start=1):
            values = grow(weights, random).predict(self.X_test)
            total = total + (values if self.n_classes else values[:, 0])
            if size in sizes:
                yield total

    @cached_property
    def X_train(self) -> np.ndarray:
        return np.require(self.train.X, np.float32, ["C", "W"])

    @cached_property
    def X_test(self) -> np.ndarray:
        return np.require(self.test.X, np.float32, ["C", "W"])

    @cached_property
    def _fits_float32(self) -> bool:
        return bool(np.isfinite(self.X_train).all() and np.isfinite(self.X_test).all())


def tree_draws(
    seed: int, n_trees: int, n_rows: int, bootstrap: bool, sample_weights: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.random.RandomState]]:
    """For each tree, how often it draws each row, and the generator that its splitter gets."""
    random = np.random.RandomState(seed)
    weights = np.ones(n_rows, dtype=np.intp) if sample_weights is None else sample_weights
    chances = None if sample_weights is None else sample_weights / sample_weights.sum()
    for tree_seed in random.randint(SEED_BOUND, size=n_trees):
        if bootstrap:
            random.seed(tree_seed)  # far cheaper than a new generator
            if chances is None:
                drawn = random.randint(0, n_rows, n_rows)
            else:
                drawn = random.choice(n_rows, n_rows, p=chances)
            weights = np.bincount(drawn, minlength=n_rows)
        random.seed(tree_seed)
        yield weights, random


def _feature_count(max_features: str | float | None, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[max_features](n_columns)))
    return int(max_features) if whole(1)(max_features) else max(1, int(max_features * n_columns))
