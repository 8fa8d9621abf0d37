"""A broken model stops a run under -x, though slower cases were collected before it."""

import pytest

CONFTEST = """
    import time

    import pandas as pd
    from sklearn.datasets import make_classification
    from sklearn.naive_bayes import GaussianNB

    from hugiml import Dataset, Model, System


    class Behaving(GaussianNB):
        def __init__(self, how=""):
            super().__init__()
            self.how = how

        def fit(self, X, y):
            assert self.how != "broken", "it is broken"
            time.sleep(600 * (self.how == "slow" or len(X) > 200))
            return super().fit(X, y)


    NAMES = ["first", "second", "slow", "broken"]


    def pytest_hugiml_models():
        return [Model(name, Behaving(name)) for name in NAMES]


    def pytest_hugiml_systems():
        return [System(name, lambda task, budget, seed, n=name: Behaving(n)) for name in NAMES]


    def pytest_hugiml_datasets():
        for name, rows in (("large", 9000), ("small", 60)):
            X, y = make_classification(rows, 4, random_state=0)
            yield Dataset.from_frame(pd.DataFrame(X).add_prefix("x").assign(y=y), "y", name=name)
"""
DASK = "-n dask --bench-workers=2 --bench-datasets=small"


@pytest.mark.parametrize(
    "arguments",
    [
        "--bench-datasets=large,small --bench-models=first,second,broken",
        f"{DASK} --bench-models=first,second,slow,broken",
        f"{DASK} --bench-systems=first,second,slow,broken --bench-budget=1h --bench-runs=1",
    ],
    ids=["in-process", "nested-cv", "automl"],
)
def test_a_broken_model_is_reported_before_slow_cases_end(project, arguments):
    project.write("benchmarks/conftest.py", CONFTEST)
    done = project.pytest(f"benchmarks -x {arguments} --bench-dir=run")
    assert "1 failed, 2 passed" in done.text
    assert "it is broken" in done.text
    assert set(project.results("run").index) == {
        ("small", m) for m in ("first", "second", "broken")
    }
