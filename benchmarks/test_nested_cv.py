"""Every dataset × model under nested cross-validation: pytest benchmarks/ -n dask"""

import pytest

pytestmark = pytest.mark.bench_on_request  # so that a bare `pytest` does not start it


def test_nested_cv(dataset, model, preprocessing, nested_cv):
    result = nested_cv(dataset, model, preprocessing)
    assert result.score is not None
