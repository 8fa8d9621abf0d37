"""Users' own test functions, fixtures and tables get what they ask for, on Dask."""

import numpy as np
import pandas as pd
import pytest

CONFTEST = """
    from sklearn.linear_model import LogisticRegression

    from hugiml import Model

    def pytest_hugiml_models():
        return [Model("linear", LogisticRegression())]
"""
OWN_TESTS = """
    from dataclasses import replace

    import pytest
    from sklearn.dummy import DummyClassifier
    from sklearn.preprocessing import FunctionTransformer

    from hugiml import Model

    def blank(X):
        return X.to_numpy() * 0

    def test_blanked(dataset, model, nested_cv):
        assert nested_cv(dataset, model, FunctionTransformer(blank)).score == 0.5

    def test_same_name_other_model(nested_cv):
        assert nested_cv("IrisSetosa", Model("linear", DummyClassifier())).score == 0.5

    def test_same_request_again(nested_cv):
        assert nested_cv("IrisSetosa", "linear").score == 1

    def test_changed_table(dataset, model, nested_cv):
        dataset.X.loc[:, :] = 1.0
        assert nested_cv(dataset, model).score == 0.5

    def test_dataset_alone(dataset):
        assert dataset.X.std().min() > 0

    class TestPreprocessingByDataset:
        @pytest.fixture
        def preprocessing(self, dataset):
            return FunctionTransformer(blank if dataset.name == "WineClass0" else None)

        def test_by_dataset(self, dataset, model, preprocessing, nested_cv):
            score = nested_cv(dataset, replace(model, name="by-dataset"), preprocessing).score
            assert (score == 0.5) == (dataset.name == "WineClass0")

        def test_guessed_wrongly(self, dataset, model, preprocessing, nested_cv):
            score = nested_cv(dataset, model, preprocessing).score
            assert (score == 0.5) == (dataset.name == "WineClass0")
"""


def test_a_test_gets_what_it_asks_for_and_variants_keep_apart(project):
    project.write("benchmarks/conftest.py", CONFTEST)
    project.write("benchmarks/test_a_first.py", OWN_TESTS)
    datasets = ["IrisSetosa", "WineClass0", "WineClass2"]
    done = project.pytest(
        f"benchmarks -n dask --bench-datasets {','.join(datasets)} --bench-models linear "
        "--bench-dir run"
    )
    assert done.returncode == 0, done.text
    scores = project.results("run").score.unstack()
    assert (scores.loc[datasets, "linear"] > 0.95).all()
    assert (scores.loc[datasets, "linear@test_blanked"] == 0.5).all()
    assert scores.loc["IrisSetosa", "linear@test_same_name_other_model"] == 0.5
    assert "linear@test_same_request_again" not in scores


@pytest.fixture
def tables(project):
    generator = np.random.default_rng(0)
    x = generator.normal(size=120)
    noisy = x + generator.normal(size=120) / 2
    frames = {
        "binary": {"x": x, "y": np.where(noisy > 0, "yes", "no")},
        "kinds": {"x": x, "y": pd.cut(noisy, [-9, -0.5, 0.5, 9], labels=list("abc"))},
        "amount": {"x": x, "y": noisy},
        "leaky": {"x": x, "row_id": range(120), "y": np.repeat([0, 1], 60)},
    }
    for name, columns in frames.items():
        pd.DataFrame(columns).to_csv(project.folder / f"{name}.csv", index=False)
    project.write("manifest.csv", "file,target\n" + "".join(f"{name}.csv,y\n" for name in frames))
    project.write("benchmarks/conftest.py", CONFTEST)


@pytest.mark.usefixtures("tables")
def test_a_folder_of_tables_with_every_kind_of_task(project):
    done = project.pytest(
        "benchmarks/test_nested_cv.py --bench-data . --bench-models linear,logistic-regression "
        "--bench-dir run --bench-outer-folds 3 --bench-inner-folds 2 --bench-repeats 2 "
        "--bench-seed 0"
    )
    assert "2 failed, 5 passed, 1 skipped" in done.text
    assert "linear is a classifier, and this is a regression task" in done.text
    results = project.results("run")
    assert results.loc["leaky"].error.str.contains("'row_id'").all()
    assert results.loc["amount"].metric.to_dict() == {"logistic-regression": "r2"}
    assert (results.drop("leaky").score > 0.6).all()
    assert len(project.results("run", "folds.csv")) == 5 * 6


@pytest.mark.usefixtures("tables")
def test_a_table_outside_the_project_does_not_move_the_run(project, new_project):
    other = new_project()
    done = other.pytest(
        f"benchmarks --bench-data {project.folder / 'binary.csv'} --bench-target y "
        "--bench-models logistic-regression"
    )
    assert "inferred as binary" in done.text
    (run,) = other.folder.glob(".bench/*")
    assert other.results(run).test_id.item().startswith("benchmarks/test_nested_cv.py::")


@pytest.mark.usefixtures("tables")
def test_a_wrong_target_is_a_usage_error(project):
    done = project.pytest("benchmarks --bench-data leaky.csv --bench-target rowid")
    assert done.returncode == 4
    assert "Did you mean 'row_id'" in done.text
    assert "Traceback" not in done.text
