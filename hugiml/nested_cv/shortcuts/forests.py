"""Forests without the Python that surrounds each tree, which is most of a small forest's time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import Shortcut, is_number, key_of, one_of, whole

SEED_BOUND = np.iinfo(np.int32).max


class DirectForest(Shortcut):
    """Calls scikit-learn's tree builder. A smaller forest is the start of a larger one."""

    name = "direct-forest"
    needs_seed = True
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

    def suits(self, candidate: Any) -> bool:
        # A float64 too large for a float32 is an error, which the general path reports.
        return super().suits(candidate) and self._fits_float32

    def responses(self, family: Sequence[Any]) -> list[np.ndarray]:
        forest = family[0]
        n_features = _feature_count(forest.max_features, self.X_train.shape[1])
        key = (
            type(forest),
            n_features,
            key_of(forest.get_params(), ("n_estimators", "max_features")),
        )
        known = self.memo.setdefault(key, {})
        if sizes := sorted({member.n_estimators for member in family} - set(known)):
            for size, total in zip(sizes, self.totals(forest, n_features, sizes), strict=True):
                known[size] = self.as_response(total / size)
        return [known[member.n_estimators] for member in family]

    def totals(self, forest: Any, n_features: int, sizes: list[int]) -> Iterator[np.ndarray]:
        """For each size, in rising order, the sum of that many trees' predictions."""
        n_classes = None if self.classes is None else len(self.classes)
        grow = private.tree_grower(forest, n_features, self.X_train, self.target, n_classes)
        total: Any = 0.0
        draws = tree_draws(forest.random_state, sizes[-1], len(self.X_train), forest.bootstrap)
        for size, (weights, random) in enumerate(draws, start=1):
            values = grow(weights, random).predict(self.X_valid)
            total = total + (values if n_classes else values[:, 0])
            if size in sizes:
                yield total

    @cached_property
    def X_train(self) -> np.ndarray:
        return np.require(self.split.X_train, np.float32, ["C", "W"])

    @cached_property
    def X_valid(self) -> np.ndarray:
        return np.require(self.split.X_valid, np.float32, ["C", "W"])

    @cached_property
    def _fits_float32(self) -> bool:
        return bool(np.isfinite(self.X_train).all() and np.isfinite(self.X_valid).all())


def tree_draws(
    seed: int, n_trees: int, n_rows: int, bootstrap: bool
) -> Iterator[tuple[np.ndarray, np.random.RandomState]]:
    """For each tree, how often it draws each row, and the generator that its splitter gets."""
    random = np.random.RandomState(seed)
    weights = np.ones(n_rows, dtype=np.intp)
    for tree_seed in random.randint(SEED_BOUND, size=n_trees):
        if bootstrap:
            random.seed(tree_seed)  # far cheaper than a new generator
            weights = np.bincount(random.randint(0, n_rows, n_rows), minlength=n_rows)
        random.seed(tree_seed)
        yield weights, random


def _feature_count(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[max_features](n_columns)))
    return int(max_features) if whole(1)(max_features) else max(1, int(max_features * n_columns))
