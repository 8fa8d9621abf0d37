"""The other environment is this one again; what matters is that it is another process."""

import os
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

from hugiml import Dataset, Model, System
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.foreign.host import ForeignError
from hugiml.nested_cv import steps
from hugiml.run.identity import identity_of

ECHO = """
import os, sys

class Echo:
    def __init__(self, task, budget_seconds, seed):
        self.pipeline_ = {"pid": os.getpid(), "made": [task, budget_seconds, seed], "own": self}

    def fit(self, X, y):
        self.pipeline_["kinds"] = [dtype.name for dtype in X.dtypes]
        self.pipeline_["levels"] = list(X["c"].cat.categories)
        self.pipeline_["ours"] = "hugiml" in sys.modules
        self.y = y

    def predict(self, X):
        if X is None:
            os._exit(3)
        return self.y.where(X["c"].notna(), "none") + X["x"].astype(str)
"""


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    file = tmp_path_factory.mktemp("foreign") / "echo.py"
    file.write_text(ECHO)
    system = System("echo", f"{file}:Echo", python=sys.executable)
    file.unlink()  # a remote worker would not have it
    return system


def test_tables_and_answers_cross_whole(echo):
    X = pd.DataFrame({"x": [1.5, 2.5], "n": [1, 2], "c": pd.Categorical(["b", None], ["z", "b"])})
    system = echo.factory("binary", 2.5, np.int64(7))
    system.fit(X, pd.Series(["é", "no"]))
    assert list(system.predict(X)) == ["é1.5", "none2.5"]
    told = system.pipeline_
    assert told.pop("pid") != os.getpid()
    assert "Echo object" in told.pop("own")
    assert told == {
        "made": ["binary", 2.5, 7],
        "kinds": ["float64", "int64", "category"],
        "levels": ["z", "b"],
        "ours": False,
    }


def test_a_failure_there_is_an_error_here_and_the_next_call_works(echo):
    with pytest.raises(ForeignError, match=r"(?s)^KeyError: 'c'.*in fit"):
        echo.factory("binary", 1, 0).fit(pd.DataFrame({"x": [1]}), [1])
    with pytest.raises(ForeignError, match="ended with status 3"):
        echo.factory("binary", 1, 0).predict(None)
    assert echo.factory("binary", 1, 0).pipeline_["made"] == ["binary", 1, 0]


@pytest.mark.parametrize(
    ("target", "python", "message"),
    [
        ("absent_module:make", sys.executable, "No module named 'absent_module'"),
        ("json:loads", "no/such/python", "No such file"),
        ("no-such-file.py:make", sys.executable, "No such file"),
        (print, sys.executable, "module:name"),
    ],
)
def test_what_cannot_be_loaded_is_named(target, python, message):
    with pytest.raises(InputError, match=message):
        System("other", target, python=python)


def test_a_model_there_scores_as_it_does_here():
    frame = load_breast_cancer(as_frame=True).frame
    plan = steps.plan(Dataset.from_frame(frame, "target"), FoldSettings())
    grid = {"max_depth": [1, 3], "max_features": [3]}
    here = Model("tree", DecisionTreeClassifier(), grid, native=True)
    there = Model("tree", "sklearn.tree:DecisionTreeClassifier", grid, True, python=sys.prefix)
    recipes = [steps.ModelRecipe(model, None, 42) for model in (here, there)]
    ours, theirs = (steps.run_fold(plan, recipe, 1).record for recipe in recipes)
    assert (theirs.score, theirs.parameters) == (ours.score, ours.parameters)
    assert theirs.other_scores == ours.other_scores
    assert "classifier" in there.skip_reason(replace(plan.dataset, task="regression"))

    before = identity_of(recipes[1].ingredients(), ())
    there.estimator.foreign.versions["scikit-learn"] = "another"
    assert identity_of(recipes[1].ingredients(), ()) != before
