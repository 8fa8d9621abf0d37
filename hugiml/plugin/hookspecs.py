"""The hooks that a conftest.py can implement."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hugiml import Dataset, Metric, Model, System


@pytest.hookspec
def pytest_hugiml_models() -> "Iterable[Model] | None":
    """Models that join the defaults, and can be chosen with `--bench-models`."""


@pytest.hookspec
def pytest_hugiml_systems() -> "Iterable[System] | None":
    """AutoML systems that join the defaults, and can be chosen with `--bench-systems`."""


@pytest.hookspec
def pytest_hugiml_datasets() -> "Iterable[Dataset] | None":
    """Datasets that join the default panel, and can be chosen with `--bench-datasets`."""


@pytest.hookspec
def pytest_hugiml_metrics() -> "Iterable[Metric] | None":
    """Metrics of your own, which can be chosen with `--bench-metric`."""
