"""Every dataset × AutoML system: pytest benchmarks/test_automl.py -n dask --bench-budget 30s"""


def test_automl(dataset, system, automl):
    result = automl(dataset, system)
    assert result.score is not None
