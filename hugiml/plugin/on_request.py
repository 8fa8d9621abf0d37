"""Keeps a project's benchmarks, which can take hours, out of its ordinary test runs."""

import pytest

from hugiml.plugin import arguments

MARK = "bench_on_request"
DESCRIPTION = (
    f"{MARK}: run only if its folder or file is named, or -n dask or a --bench option is given"
)


def is_waiting(test: pytest.Item) -> bool:
    """Whether the test has the mark, and nobody asked for it."""
    config = test.config
    if not test.get_closest_marker(MARK) or config.getoption("dask") or arguments.given(config):
        return False
    # Without arguments, these are the testpaths or the current folder.
    named = (config.invocation_params.dir / word.partition("::")[0] for word in config.args)
    file = test.path.resolve()
    return not any(path.resolve() in (file, file.parent) for path in named)
