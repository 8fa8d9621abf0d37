"""Datasets and both estimators read the same table alike."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hugiml import Dataset, HUGIMLClassifier, KGpip
from hugiml.kgpip.embedding import embed

MODELS = {"hugiml": HUGIMLClassifier, "kgpip": lambda: KGpip(max_trials=2)}


def families(rows=300):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "children": random.choice(["1", "2", "3+"], rows),
            "serial": 10**12 + random.permutation(rows),
            "noise": random.normal(size=rows),
        }
    )


@pytest.mark.parametrize("name", MODELS)
def test_levels_that_arrive_as_numbers_in_an_arrow_table_predict_the_same(name):
    X = families()
    y = np.where(X["children"] == "2", 1.5, 0.5)
    assert Dataset.from_frame(X.assign(y=y), "y").task == "binary"
    model, kept = MODELS[name]().fit(X, y), X["children"] != "3+"
    later = pa.table(X[kept].astype({"children": float}))
    np.testing.assert_array_equal(model.predict(later), y[kept])


@pytest.mark.parametrize("name", MODELS)
def test_a_long_number_in_an_object_column_keeps_its_last_digits(name):
    X = families().astype(object)
    y = (X["serial"] > 10**12 + 150).to_numpy(bool)
    assert MODELS[name]().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_kgpip_describes_numbers_alike_in_object_columns():
    table = families().assign(y=np.arange(300) % 2)
    boxed = table.astype({"serial": object, "noise": object})
    np.testing.assert_array_equal(*(embed(t, (300, 3), "binary") for t in (table, boxed)))
