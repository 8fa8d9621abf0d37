"""A model's identity: digests of all that can move its scores, which decide whether it is refitted.

Where in doubt a digest changes, since that only costs a refit. What no digest can see, such as an
environment variable, is left to the repeated fit of a model that is not stock.
"""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from uuid import uuid4

from hugiml.own_source import own_source
from hugiml.run.identity.digests import digest
from hugiml.run.identity.distributions import Environment, environment
from hugiml.run.identity.modules import user_modules
from hugiml.run.identity.user_files import UserFiles
from hugiml.run.identity.values import ValueWalk

__all__ = ["Identity", "identity_of", "stock_versions", "user_modules"]

# Every case runs through these.
_ALWAYS_INVOLVED = frozenset({"numba", "numpy", "pandas", "scipy", "sklearn"})
# With a seed, their models depend on nothing but their parameters and the data.
_STOCK = _ALWAYS_INVOLVED | {
    *("catboost", "flaml", "imblearn", "imodels", "interpret", "lightgbm", "xgboost"),
    *("joblib", "pyarrow", "sklearn_compat", "statsmodels"),
}

_LOADED_BY_KGPIP = {"flaml", "lightgbm", "xgboost"}


@dataclass(frozen=True)
class Identity:
    parts: dict[str, str]  # a digest of each ingredient, of the user's "code" and of "libraries"
    is_stock: bool  # whether the digests see everything, so that no fit need be repeated
    libraries: dict[str, str]  # the version of each distribution behind the ingredients


def identity_of(
    ingredients: Mapping[str, object], own_parts: tuple[str, ...], libraries: Iterable[str] = ()
) -> Identity:
    """The identity of a model, which is the same in every process and checkout.

    `own_parts` are the subpackages and modules of hugiml that run it, and `libraries` the import
    names of what those load only when they need it.
    """
    walk = ValueWalk()
    try:
        parts = {name: walk.digest(value) for name, value in ingredients.items()}
    except RecursionError:
        # What cannot be read to its end cannot be shown to be unchanged.
        return Identity(dict.fromkeys([*ingredients, "code", "libraries"], uuid4().hex), False, {})

    installed = environment()
    files = UserFiles(walk.modules, walk.possible_imports, installed)
    has_own_code = bool(walk.definitions or files.digests or files.libraries - _STOCK)
    named = files.libraries | set(libraries)
    if "kgpip" in files.hugiml_parts:
        named |= _LOADED_BY_KGPIP
    parts["code"] = digest([*walk.definitions, *_own_code(files, installed)])
    parts["libraries"] = digest(
        [
            f"python {sys.version_info.major}.{sys.version_info.minor}",
            own_source(*own_parts, *files.hugiml_parts),
            *_library_digests(named, has_own_code, installed),
        ]
    )
    behind = installed.providers((named | files.imported_nearby) - {"pytest"})
    versions = {found.name: found.version for found in behind}
    return Identity(parts, not (has_own_code or walk.reads_outside), versions)


def stock_versions() -> dict[str, str]:
    """The versions from a registry on which the identities of stock models here depend."""
    installed = environment()
    # imodels imports six without declaring it.
    needed = installed.with_requirements(installed.providers(_STOCK | {"six"}))
    return {found.name: found.version for found in needed if not found.is_local}


def _own_code(files: UserFiles, installed: Environment) -> list[str]:
    """The user's files, and the libraries that may be theirs too, such as their own wheel."""
    imported = installed.providers(files.imported - _STOCK)
    own = {*installed.providers(files.libraries - _STOCK), *(d for d in imported if d.is_local)}
    return sorted([*files.digests, *(found.content() for found in own)])


def _library_digests(packages: set[str], has_own_code: bool, installed: Environment) -> list[str]:
    if has_own_code:  # which may import anything
        return [found.content() for found in installed.distributions.values()]
    needed = installed.with_requirements(installed.providers(packages | _ALWAYS_INVOLVED))
    # By version where that will do, so that a baseline serves on another operating system.
    return [
        found.content() if found.is_local else f"{found.name} {found.version}" for found in needed
    ]
