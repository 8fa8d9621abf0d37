import gc

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import hugiml
from hugiml import Dataset
from hugiml.run import spill


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(0)
    for number in range(6):
        frame = pd.DataFrame({"x": random.normal(size=40), "y": np.arange(40) % 2})
        frame.to_csv(tmp_path / f"spilt{number}.csv", index=False)
    listed = "".join(f"spilt{number}.csv,y\n" for number in range(6))
    (tmp_path / "manifest.csv").write_text(f"file,target\n{listed}")
    return tmp_path


def test_a_run_holds_few_tables_at_once_and_scores_the_same(folder, monkeypatch):
    held = []

    def count_tables():
        gc.collect()
        tables = (o for o in gc.get_objects() if type(o) is Dataset)
        return len({table.name for table in tables if table.name.startswith("spilt")})

    def by_chance(y, predicted):
        if len(held) < 2:
            held.append(count_tables())
        return np.mean(y == predicted)

    with monkeypatch.context() as patch:
        patch.setattr(spill, "BUDGET_BYTES", 0)
        metric = hugiml.Metric("hits", by_chance, "higher", "labels")
        spilt = hugiml.compare(GaussianNB(), folder, metric=metric)
    assert 0 < max(held) <= 3
    whole = hugiml.compare(GaussianNB(), folder, metric="accuracy")
    assert list(spilt.folds.predictions) == list(whole.folds.predictions)
