"""The rows and labels of one split, in the form that a recipe's model takes them."""

from typing import Any

import numpy as np
import pandas as pd

from hugiml.data.partition import Partition
from hugiml.estimators import is_a
from hugiml.nested_cv.planning import FoldPlan
from hugiml.nested_cv.preprocessing import ImputeAndEncode
from hugiml.nested_cv.recipe import ModelRecipe


def classes_for(plan: FoldPlan, recipe: ModelRecipe) -> np.ndarray | None:
    """The labels that `FoldData` uses, sorted."""
    if plan.classes is not None and _needs_codes(recipe):
        return np.arange(len(plan.classes))
    return plan.classes


class FoldData:
    """Call `training_part`, which fits the preprocessing, and then `test_part`."""

    def __init__(self, plan: FoldPlan, recipe: ModelRecipe, partition: Partition) -> None:
        self._table = plan.dataset.X
        self._train, self._test = partition.train, partition.test
        self._transformer = recipe.transformer()
        self._levels: dict[Any, pd.Index] = {}
        # XGBoost stops at a level that it has not seen, unless that level reads as missing.
        self._hides_new_levels = any(getattr(p, "enable_categorical", 0) for p in recipe.parts())
        y = plan.y
        if plan.classes is not None and _needs_codes(recipe):
            # The classes of this training part come first, so that their codes have no gap.
            order = pd.Index(np.sort(pd.unique(y[self._train])))
            y = order.union(plan.classes, sort=False).get_indexer(y)
        self.y_train, self.y_test = y[self._train], y[self._test]

    def training_part(self) -> Any:
        X = self._table.take(self._train)
        # The table's category lists name levels from all its rows. Our encoder ignores them.
        if type(self._transformer) is not ImputeAndEncode:
            for name in X.select_dtypes("category"):
                X[name] = X[name].cat.remove_unused_categories()
                self._levels[name] = X[name].cat.categories
        if self._transformer is None:
            return X
        if hasattr(self._transformer, "fit_transform"):
            return self._transformer.fit_transform(X, self.y_train)
        return self._transformer.fit(X, self.y_train).transform(X)

    def test_part(self) -> Any:
        X = self._table.take(self._test)
        for name, levels in self._levels.items():
            if not self._hides_new_levels:
                # New levels go last, so that the others keep the codes they were trained with.
                levels = levels.union(X[name].cat.remove_unused_categories().cat.categories, False)
            X[name] = X[name].cat.set_categories(levels)
        return X if self._transformer is None else self._transformer.transform(X)


def _needs_codes(recipe: ModelRecipe) -> bool:
    return any(is_a(part, "xgboost.XGBClassifier") for part in recipe.parts())
