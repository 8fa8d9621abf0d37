"""Import large libraries quickly, in a process that is ours."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keep the garbage collector from walking what is imported, now and ever after.

    That saves a sixth of the imports' time. Whatever else exists by then is never collected either,
    so load no table first, and leave a user's own process alone.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
