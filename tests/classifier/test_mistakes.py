"""Ordinary slips get an error that names the cause."""

import numpy as np
import pytest

from hugiml import HUGIMLClassifier
from hugiml.errors import InputError


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda m, X, y: m.plot_contributions(X[:3], 3), "position among the 3 rows"),
        (lambda m, X, y: m.plot_contributions(X, "id-7"), "position among the 600 rows"),
        (lambda m, X, y: m.plot_contributions(X, top=-1), "top must be"),
        (lambda m, X, y: m.plot_terms(top=0), "top must be"),
        (lambda m, X, y: m.plot_feature("age", label="bad"), r"classes \[0, 1\]"),
        (lambda m, X, y: m.from_json("model.json"), "text of an export"),
        (lambda m, X, y: m.from_json(m.to_json()[:300]), "text of an export"),
        (lambda m, X, y: m.to_sql("t", keep=["Prediction"]), "two columns named 'Prediction'"),
        (lambda m, X, y: m.to_sql("t", keep=["p_1"]), "two columns named 'p_1'"),
        (lambda m, X, y: HUGIMLClassifier().fit(X, y, "age"), "sample_weight .* not a name"),
        (
            lambda m, X, y: HUGIMLClassifier(monotonic_cst={"age": 1}).fit(X[["age"]].values, y),
            "native=True",
        ),
    ],
)
def test_a_slip_is_named(fitted, mixed_table, slip, cause):
    with pytest.raises(InputError, match=cause):
        slip(fitted, *mixed_table())


def test_an_arrays_column_is_found_by_its_printed_name():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = HUGIMLClassifier(penalty=1).fit(X, y := X[:, 1] > 0)
    assert model.term_table().term.str.contains("x1").any()
    assert not model.without(X, y, columns=["x1"]).term_table().term.str.contains("x1").any()
