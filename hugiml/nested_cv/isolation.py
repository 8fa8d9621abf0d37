"""Keep a step's result independent of what its process has done before."""

import warnings
from collections.abc import Callable
from typing import TypeVar

from hugiml.estimators import is_a, loaded_frameworks, seeded_globals
from hugiml.nested_cv.recipe import ModelRecipe

T = TypeVar("T")


def isolated(recipe: ModelRecipe, step: Callable[[], T]) -> T:
    """Run the step with the global generators seeded, for models that draw from them."""
    frameworks = loaded_frameworks()
    with seeded_globals(recipe.seed), warnings.catch_warnings():
        _ignore_noise(recipe)
        result = step()
    # A framework that was first imported inside a fit has drawn before it could be seeded.
    return result if loaded_frameworks() == frameworks else isolated(recipe, step)


def _ignore_noise(recipe: ModelRecipe) -> None:
    """The warnings on which no user can act."""
    if any(is_a(part, "imodels.RuleFit") for part in recipe.parts):
        warnings.filterwarnings("ignore", module="sklearn")  # from its hundreds of linear fits
    if any(key.endswith("max_iter") for grid in recipe.model.grids for key in grid):
        # A network whose number of epochs is tuned is meant to stop there.
        warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations")
    if recipe.model.name == "logistic-regression":  # another solver would move its scores
        warnings.filterwarnings("ignore", "(The solver 'liblinear'|'C') was deprecated")
    warnings.filterwarnings("ignore", "For multiclass we cannot currently visualize")  # EBM
    warnings.filterwarnings("ignore", "Missing values detected. Our visualizations")  # EBM
    warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")  # which we pass
    warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")  # in 4.6
