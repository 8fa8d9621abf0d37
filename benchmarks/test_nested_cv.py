"""Every dataset × model under nested cross-validation: pytest benchmarks/ -n dask"""

import pytest

pytestmark = pytest.mark.bench_on_request  # so that a bare `pytest` does not start it


def test_nested_cv(dataset, model, preprocessing, nested_cv):
    """Fails if the model raises, crashes or overruns. To gate scores, give --bench-baseline."""
    nested_cv(dataset, model, preprocessing)
