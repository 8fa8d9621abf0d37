"""Every dataset × AutoML system: pytest benchmarks/test_automl.py -n dask --bench-budget 30s"""

import pytest

pytestmark = pytest.mark.bench_on_request  # so that a bare `pytest` does not start it


def test_automl(dataset, system, automl):
    """Fails if the system raises, crashes or overruns. To gate scores, give --bench-baseline."""
    automl(dataset, system)
