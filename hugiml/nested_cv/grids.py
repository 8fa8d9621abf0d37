"""A grid's candidates: all of them, or a random draw where it holds distributions."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from numbers import Real

from scipy.stats import rv_continuous
from sklearn.model_selection import ParameterGrid, ParameterSampler

from hugiml.errors import unknown_name
from hugiml.estimators import Estimator, configured, constructor_defaults, is_a
from hugiml.nested_cv.model import MAX_CANDIDATES

Candidate = dict[str, object]  # a value for each parameter
Grids = Sequence[Mapping[str, object]]  # a list or a distribution for each parameter

_MOST_VARIANTS = 200
_TYPO_LIKENESS = 0.9


def is_random(grids: Grids) -> bool:
    return any(hasattr(values, "rvs") for grid in grids for values in grid.values())


def candidates_of(grids: Grids, trials: int, seed: int) -> list[Candidate]:
    """Those of `RandomizedSearchCV` with this seed, or for plain lists of `GridSearchCV`."""
    if is_random(grids):
        return list(ParameterSampler(grids, trials, random_state=seed))
    return list(ParameterGrid(grids))


def count(grids: Grids, trials: int) -> int:
    return trials if is_random(grids) else len(ParameterGrid(grids))


def variants(estimator: Estimator, grids: Grids) -> Iterator[Estimator]:
    """The estimator in each form that the grid gives it, with one of several numbers."""
    for grid in _listed(grids):
        choices = {k: [max(v)] if all(map(_is_number, v)) else v for k, v in grid.items()}  # type: ignore[type-var]
        for candidate in islice(ParameterGrid(choices), _MOST_VARIANTS):
            yield configured(estimator, candidate)


def check_grids(estimator: Estimator, grids: Grids) -> None:
    """Refuse what `GridSearchCV` would refuse, and keys that a library would silently ignore."""
    if not all(isinstance(g, dict) and all(isinstance(key, str) for key in g) for g in grids):
        raise TypeError(
            "a grid is a dictionary from parameter names to lists or distributions, "
            "or a list of such dictionaries"
        )
    listed = _listed(grids)
    every = ParameterGrid(listed)  # which checks the lists
    if not is_random(grids) and (size := len(every)) > MAX_CANDIDATES:
        raise ValueError(f"its grid has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}")
    for grid in listed:
        # A grid may swap a step and tune it too, and then the new step's parameters count.
        swaps = {k: v for k, v in grid.items() if any(key.startswith(f"{k}__") for key in grid)}
        for swap in ParameterGrid(swaps):
            swapped = configured(estimator, swap)
            for key, values in grid.items():
                _check_key(swapped, key, values[0])


def _listed(grids: Grids) -> list[dict[str, Sequence[object]]]:
    """With one draw in the place of each distribution."""
    return [
        {k: [_one_draw(k, v)] if hasattr(v, "rvs") else v for k, v in grid.items()}  # type: ignore[misc]
        for grid in grids
    ]


def _one_draw(key: str, distribution: rv_continuous) -> object:
    try:
        return distribution.rvs(random_state=0)
    except TypeError as error:
        raise TypeError(
            f"the distribution of {key!r} needs its arguments, as in loguniform(0.01, 100)"
        ) from error


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_key(estimator: Estimator, key: str, value: object) -> None:
    known = estimator.get_params()
    path, separator, name = key.rpartition("__")
    owner = known.get(path) if path else estimator
    is_closed = is_a(owner, "catboost.CatBoostClassifier", "catboost.CatBoostRegressor")
    if is_closed:  # its get_params lists what was set, and its constructor all that can be
        known |= {path + separator + k: v for k, v in constructor_defaults(type(owner)).items()}
    if key in known:
        return
    # XGBoost, LightGBM and skorch take more parameters than they list, mistyped ones too.
    siblings = [k.rpartition("__")[2] for k in known if k.rpartition("__")[0] == path]
    is_typo = get_close_matches(name, siblings, 1, _TYPO_LIKENESS)
    if is_closed or is_typo:
        raise unknown_name("grid parameter", key, known)
    try:
        configured(estimator, {key: value})
    except (ValueError, AttributeError) as error:
        raise unknown_name("grid parameter", key, known) from error
