import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hugiml.data import check_name, load_dataset
from hugiml.data.panel import PANELS
from hugiml.errors import InputError


@pytest.fixture(scope="module")
def panel():
    return {name: load_dataset(name) for name in PANELS["full"]}


def test_every_task_matches_its_published_fingerprint(shared, panel):
    published = pd.read_csv(shared / "reference/panel_fingerprints.csv", index_col="dataset")
    assert set(published.index) == set(panel)
    for name, dataset in panel.items():
        X, y = dataset.X, dataset.y
        assert published.loc[name].to_dict() == {
            "group": dataset.scope,
            "rows": len(X),
            "columns": X.shape[1],
            "categorical_columns": X.select_dtypes("category").shape[1],
            "missing_cells": X.isna().sum().sum(),
            "positives": y.sum(),
            "positive_row_number_sum": np.flatnonzero(y).sum(),
            "numeric_sum": pytest.approx(X.select_dtypes("number").sum().sum(), abs=1e-3),
        }, name


def test_every_task_is_a_distinct_binary_table_in_plain_form(panel):
    assert len({dataset.fingerprint for dataset in panel.values()}) == 100
    for dataset in panel.values():
        assert set(dataset.y) == {0, 1}
        assert dataset.X.index.equals(pd.RangeIndex(len(dataset.y)))
        assert all(dtype == "category" or dtype.kind in "if" for dtype in dataset.X.dtypes)


def test_panels_are_half_real_and_half_synthetic(panel):
    for name, size in {"quick": 6, "full": 50}.items():
        scopes = [panel[task].scope for task in PANELS[name]]
        assert scopes == ["real"] * size + ["synthetic"] * size
    assert PANELS["real"] + PANELS["synthetic"] == PANELS["full"]


def test_a_boolean_concept_holds_in_all_but_the_flipped_rows(panel):
    X, y = panel["xor3_redundant"].X, panel["xor3_redundant"].y
    assert ((X.x0 ^ X.x1 ^ X.x2) == y).mean() == pytest.approx(0.95, abs=0.015)


def test_fingerprints_ignore_the_last_bits_of_computed_numbers(panel):
    for dataset in panel.values():
        floats = dataset.X.select_dtypes("float")
        nudged = pd.concat([floats * (1 + 1e-15), dataset.X.drop(columns=floats)], axis=1)
        assert replace(dataset, X=nudged[dataset.X.columns]).fingerprint == dataset.fingerprint


def test_a_task_survives_pickling(panel):
    dataset = load_dataset("SynthMixedMissing")
    assert pickle.loads(pickle.dumps(dataset)).fingerprint == panel[dataset.name].fingerprint


@pytest.mark.parametrize("look_up", [check_name, load_dataset])
def test_an_unknown_name_gets_a_suggestion(look_up):
    with pytest.raises(InputError, match="Did you mean 'Iris"):
        look_up("iris")
    with pytest.raises(InputError, match="Did you mean 'SpectorGrade'"):
        look_up("spectorgrad")
