import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import preprocessing, steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing


def random_table(random, rows):
    columns = {}
    for number in range(random.integers(3, 9)):
        missing = random.random(rows) < random.choice([0, 0.3, 0.3, 1 if number else 0])
        if random.random() < 0.5:
            values = random.normal(size=rows).round(random.integers(0, 9))
            columns[f"n{number}"] = pd.Series(values).mask(missing)
        else:
            levels = random.permutation(list("abcdefgHIJ"))[: random.integers(1, 10)]
            values = pd.Categorical(random.choice(levels, rows), categories=levels)
            columns[f"c{number}"] = pd.Series(values).mask(missing)
    return pd.DataFrame(columns).assign(whole=random.integers(0, 5, rows))


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("seed", range(20))
def test_equals_scikit_learns_imputers_and_encoder(seed, monkeypatch):
    monkeypatch.setattr(preprocessing, "_BLOCK_CELLS", 40)
    random = np.random.default_rng(seed)
    X, cut = random_table(random, 40), random.integers(8, 30)
    text = list(X.select_dtypes("category"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    oracle = make_column_transformer(
        (SimpleImputer(strategy="median"), list(X.select_dtypes("number"))),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), encoder),
            [name for name in text if X[name][:cut].notna().any()],
        ),
    )
    plain = X.astype(dict.fromkeys(text, object))
    expected = oracle.fit(plain[:cut]).transform(plain).astype(np.float32)

    for table in (X, plain):
        ours = default_preprocessing().fit(table[:cut])
        np.testing.assert_array_equal(ours.transform(table), expected, strict=True)
    names = [name.partition("__")[2] for name in oracle.get_feature_names_out()]
    assert list(ours.get_feature_names_out()) == names


def test_infinite_and_huge_cells_become_finite_and_the_table_is_untouched():
    X = pd.DataFrame({"x": [1, np.inf, 3, -np.inf, 1e300]})
    before = X.copy()
    matrix = default_preprocessing().fit_transform(X)
    assert matrix.ravel().tolist() == [1, 3, 3, 3, np.finfo(np.float32).max]
    pd.testing.assert_frame_equal(X, before)


def test_needs_little_memory_beyond_its_result(monkeypatch):
    monkeypatch.setattr(preprocessing, "_BLOCK_CELLS", 20_000)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 20)))
    tracemalloc.start()
    matrix = default_preprocessing().fit_transform(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * matrix.nbytes


def test_a_one_hot_matrix_that_cannot_fit_is_refused_by_its_column(table):
    dataset = table(rows=2000)
    X = dataset.X.assign(customer=pd.Categorical(map(str, range(2000))))
    plan = steps.plan(replace(dataset, X=X), FoldSettings())

    def check(transformer, memory, native=False):
        model = Model("dummy", DummyClassifier(), native=native)
        steps.check(plan, steps.ModelRecipe(model, transformer, 0), memory)

    ours = default_preprocessing()
    for transformer in (ours, make_pipeline(ours, StandardScaler())):
        with pytest.raises(InputError, match="'customer' has 2,000 levels"):
            check(transformer, 10**7)
    check(ours, 10**8)
    check(ours, 10**7, native=True)
    check(OrdinalEncoder(), 10**7)
    narrow = steps.plan(dataset, FoldSettings())
    assert steps.peak_bytes(plan) - steps.peak_bytes(narrow) > 2000 * 2000 * 4
