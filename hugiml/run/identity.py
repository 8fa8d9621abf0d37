"""What a recipe is: digests that decide whether a stored fold may be reused, and words."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from hugiml.estimators import in_words, plain
from hugiml.nested_cv.recipe import ModelRecipe
from hugiml.own_source import own_source
from hugiml.results.records import ModelRecord
from hugiml.run.digests import Digester
from hugiml.run.origins import library_versions
from hugiml.run.user_code import digest


def recipe_identity(recipe: ModelRecipe) -> dict[str, str]:
    values = {
        "estimator": (recipe.estimator(), recipe.model.native, recipe.seed),
        "grid": [sorted(grid.items()) for grid in recipe.grid()],
        "preprocessing": recipe.transformer(),
    }
    return identity_of(values, ("classifier", "columns", "foreign", "nested_cv"))


def identity_of(
    values: dict[str, Any], own_parts: tuple[str, ...], libraries: Iterable[str] = ()
) -> dict[str, str]:
    """A digest of each thing that can move a case's scores, the same in every process.

    Those are the values, the code and libraries that they reach, these parts of our own source,
    and the `libraries` behind those parts.
    """
    try:
        return _digests(values, own_source(*own_parts), libraries)
    except RecursionError:
        # What cannot be read to its end cannot be shown to be unchanged.
        return dict.fromkeys([*values, "code", "libraries"], uuid4().hex)


def _digests(values: dict[str, Any], ours: str, libraries: Iterable[str]) -> dict[str, str]:
    digester = Digester()
    identity = digester.run(values)
    if digester.accumulated:
        # Only now is it known which variables are the code's own bookkeeping.
        digester = Digester(bookkeeping=digester.accumulated)
        identity = digester.run(values)
    return identity | {
        "code": digest([ours, *digester.definitions]),
        "libraries": digest(library_versions({*digester.libraries, *libraries})),
    }


def libraries_behind(value: Any) -> set[str]:
    """The installed packages that a value, and the user's code in it, refer to."""
    digester = Digester()
    with suppress(RecursionError):
        digester.run({"value": value})
    return digester.libraries


def describe(recipe: ModelRecipe) -> ModelRecord:
    transformer = recipe.transformer()
    return ModelRecord(
        estimator=in_words(recipe.estimator()),
        grid=plain(recipe.grid()),
        preprocessing="" if transformer is None else in_words(transformer),
    )
