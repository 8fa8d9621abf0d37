import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hugiml.classifier import HUGIMLClassifier, HUGIMLRegressor

# Written by the first release, with its probabilities for rows.csv.
FORMAT_1 = Path(__file__).parent / "format1"


@pytest.mark.parametrize("classes", [2, 3])
def test_json_is_strict_and_predicts_the_same(mixed_table, method, classes):
    X, y = mixed_table(rows=300, classes=classes)
    X["when"] = pd.to_datetime(X.age, unit="D")
    y = np.array(["low", "high", "top"])[y]
    model = HUGIMLClassifier(method=method, class_weight={"low": 2}).fit(X, y)
    text = model.to_json()
    json.loads(text, parse_constant=pytest.fail)
    for loaded in HUGIMLClassifier.from_json(text), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert np.array_equal(loaded.predict(X), model.predict(X))
        assert loaded.reasons(X).equals(model.reasons(X))
        assert loaded.get_params() == model.get_params()
        assert loaded.to_json() == text


@pytest.mark.parametrize("constraints", [{0: 1}, [1, 0]])
def test_a_regressor_comes_back_whole(mixed_table, constraints):
    X, y = mixed_table(rows=300, classes=5)
    X = X[["age", "gappy"]].to_numpy()
    model = HUGIMLRegressor(loss="poisson", monotonic_cst=constraints).fit(X, y)
    loaded = HUGIMLRegressor.from_json(model.to_json())
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.weight_intervals().equals(model.weight_intervals())
    assert loaded.get_params() == model.get_params()
    with pytest.raises(ValueError, match="not a HUGIMLClassifier"):
        HUGIMLClassifier.from_json(model.to_json())


@pytest.mark.parametrize("name", ["two-classes", "three-classes", "published"])
def test_format_1_predicts_and_reads_as_it_did(name):
    text = (FORMAT_1 / f"{name}.json").read_text()
    expected = np.array(json.loads((FORMAT_1 / "probabilities.json").read_text())[name])
    X = pd.read_csv(FORMAT_1 / "rows.csv", parse_dates=["when"])
    model = HUGIMLClassifier.from_json(text)
    for loaded in model, HUGIMLClassifier.from_json(model.to_json()):
        assert loaded.predict_proba(X) == pytest.approx(expected, abs=1e-11)
    texts = [
        part["term"]["text"] for fitted in json.loads(text)["sums"] for part in fitted["parts"]
    ]
    assert [term for term in model.term_table().term if term != "(intercept)"] == texts
    with pytest.raises(ValueError, match="format 1"):
        model.reasons(X)
    assert len(model.without(X, model.predict(X)).reasons(X))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "version 3"),
        ("hugiml-classifier", "other", "not a HUGIMLClassifier"),
        ('"column": 0', '"column": 99', "damaged"),
        ('"intercept"', '"offset"', "damaged"),
        ('"logit"', '"probit"', "damaged"),
    ],
)
def test_foreign_json_is_refused(fitted, old, new, message):
    with pytest.raises(ValueError, match=message):
        HUGIMLClassifier.from_json(fitted.to_json().replace(old, new))
