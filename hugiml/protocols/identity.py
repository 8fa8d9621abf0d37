"""What a recipe is: digests that decide whether a stored fold may be reused, and words."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import hugiml
from hugiml.protocols.digests import Digester
from hugiml.protocols.estimators import in_words, plain
from hugiml.protocols.origins import library_versions
from hugiml.protocols.recipe import Recipe
from hugiml.protocols.user_code import digest
from hugiml.results.records import ModelRecord


def recipe_identity(recipe: Recipe) -> dict[str, str]:
    """A digest of each thing that can move the recipe's scores, the same in every process."""
    values = {
        "estimator": (recipe.estimator(), recipe.model.native, recipe.seed),
        "grid": [sorted(grid.items()) for grid in recipe.grid()],
        "preprocessing": recipe.transformer(),
    }
    try:
        return _digests(values)
    except RecursionError:
        # What cannot be read to its end cannot be shown to be unchanged.
        return dict.fromkeys([*values, "code", "libraries"], uuid4().hex)


def _digests(values: dict[str, Any]) -> dict[str, str]:
    digester = Digester()
    identity = digester.run(values)
    if digester.accumulated:
        # Only now is it known which variables are the code's own bookkeeping.
        digester = Digester(bookkeeping=digester.accumulated)
        identity = digester.run(values)
    return identity | {
        "code": digest([_own_source(), *digester.definitions]),
        "libraries": digest(library_versions(digester.libraries)),
    }


def describe(recipe: Recipe) -> ModelRecord:
    transformer = recipe.transformer()
    return ModelRecord(
        estimator=in_words(recipe.estimator()),
        grid=plain(recipe.grid()),
        preprocessing="" if transformer is None else in_words(transformer),
    )


@cache
def _own_source() -> str:
    root = Path(hugiml.__file__).parent
    files = (
        file
        for package in ("classifier", "protocols", "search")
        for file in sorted((root / package).rglob("*.py"))
    )
    return digest(sha256(file.read_bytes()).hexdigest() for file in files)
