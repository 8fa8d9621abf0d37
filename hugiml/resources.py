"""What a model asks of its worker: Dask's resources, such as a GPU, and threads."""

import math
from collections.abc import Mapping
from numbers import Real

from hugiml.errors import InputError

Resources = Mapping[str, float]

THREADS = "threads"  # which no worker need declare, since each of its threads counts as one
_LIKE_THREADS = {THREADS, "thread", "nthreads", "n_threads", "n_jobs"}


def checked(owner: str, resources: object) -> dict[str, float]:
    """A copy, sorted by name. Raises InputError unless each amount is a number above 0."""
    given = {} if resources is None else resources
    if not isinstance(given, Mapping) or not all(map(_is_request, given, given.values())):
        raise InputError(
            f"{owner}: resources takes names and amounts above 0, such as "
            f"{{'GPU': 1, 'threads': 4}}, not {resources!r}"
        )
    # A local cluster grants any other name, so the slip would go unnoticed.
    if slips := [n for n in given if n != THREADS and n.lower() in _LIKE_THREADS]:
        raise InputError(f"{owner}: ask for threads as {THREADS!r}, not {slips[0]!r}")
    if given.get(THREADS, 1) % 1:
        raise InputError(f"{owner}: threads must be a whole number, not {given[THREADS]!r}")
    return {name: float(given[name]) for name in sorted(given)}


def threads_in(resources: Resources) -> int:
    return int(resources.get(THREADS, 1))


def without_threads(resources: Resources) -> dict[str, float]:
    return {name: amount for name, amount in resources.items() if name != THREADS}


def in_words(resources: Resources) -> str:
    """As `dask worker --resources` takes them."""
    return " ".join(f"{name}={amount:.15g}" for name, amount in resources.items())


def _is_request(name: object, amount: object) -> bool:
    is_name = isinstance(name, str) and name != "" and name.isprintable()
    return is_name and isinstance(amount, Real) and 0 < float(amount) < math.inf
