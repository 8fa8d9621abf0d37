import numpy as np
import pandas as pd
import pyarrow as pa

from hugiml import Dataset
from hugiml.automl.features import Features

GRADES = ["poor", "fair", "good", "excellent"]


def graded(order=GRADES, ordered=True):
    grades = pd.Categorical(["good", "poor", None, "fair"] * 5, order, ordered=ordered)
    return pd.DataFrame({"grade": grades, "x": np.arange(20) / 2, "y": [0, 1] * 10})


def test_an_order_survives_a_parquet_file_and_reaches_a_system(tmp_path):
    graded().to_parquet(tmp_path / "t.parquet")
    X = Dataset.from_file(tmp_path / "t.parquet", "y").X
    pd.testing.assert_series_equal(X["grade"], graded()["grade"])
    features = Features(reads_text=False)
    assert features.training_part(X[:2])["grade"].cat.codes.tolist() == [2, 0]
    assert features.test_part(X[2:4])["grade"].cat.codes.tolist() == [-1, 1]


def test_only_a_declared_order_counts_in_the_fingerprint():
    def fingerprints(ordered):
        tables = graded(GRADES, ordered), graded(GRADES[::-1], ordered)
        return {Dataset.from_frame(table, "y").fingerprint for table in tables}

    assert len(fingerprints(ordered=True)) == 2
    assert len(fingerprints(ordered=False)) == 1


def test_an_arrow_table_gives_the_same_dataset_as_pandas():
    table = graded().assign(day=pd.date_range("2024-01-31", periods=20).date, word=["a", "b"] * 10)
    expected = Dataset.from_frame(table, "y").fingerprint
    assert Dataset.from_frame(pa.table(table), "y").fingerprint == expected
