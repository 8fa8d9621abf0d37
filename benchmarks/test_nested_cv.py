"""Every dataset × model under nested cross-validation: pytest benchmarks/ -n dask"""


def test_nested_cv(dataset, model, preprocessing, nested_cv):
    result = nested_cv(dataset, model, preprocessing)
    assert result.score is not None
