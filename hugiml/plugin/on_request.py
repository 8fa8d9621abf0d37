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
    file = test.path.resolve()
    return arguments.named_paths(config).isdisjoint([file, file.parent])
