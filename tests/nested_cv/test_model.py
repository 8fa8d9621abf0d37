import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import uniform
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hugiml.errors import InputError
from hugiml.metrics import metric_named
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.steps import ModelRecipe


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", SVC()), "name"),
        (("a,b", SVC()), "commas"),
        (("m", SVC), r"an instance, SVC\(\)"),
        (("m", object()), "not a scikit-learn estimator"),
        (("m", SVC(), {"gama": [1]}), "'gama'. Did you mean 'gamma'"),
        (("m", make_pipeline(SVC()), {"kernel": ["rbf"]}), "svc__kernel"),
        (("m", SVC(), {"C": 1}), "needs to be a list"),
        (("m", SVC(), {"C": uniform(), "gamma": 1}), "needs to be a list"),
        (("m", SVC(), {"C": []}), "non-empty"),
        (("m", SVC(), np.arange(3)), "a dictionary"),
        (("m", SVC(), {"C": range(1000), "gamma": range(1000)}), "1,000,000 candidates"),
    ],
)
def test_a_bad_model_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Model(*arguments)


def test_a_swapped_step_is_checked_against_its_own_parameters():
    pipeline = Pipeline([("last", LogisticRegression())])
    Model("m", pipeline, {"last": [SVC()], "last__gamma": [1]})
    with pytest.raises(InputError, match="last__solver"):
        Model("m", pipeline, {"last": [SVC()], "last__solver": ["saga"]})


def test_a_booster_takes_unlisted_parameters_but_not_typos():
    estimator = pytest.importorskip("lightgbm").LGBMClassifier()
    Model("m", estimator, {"max_bin": [63], "colsample_bynode": [0.5]})
    with pytest.raises(InputError, match="Did you mean 'n_estimators'"):
        Model("m", estimator, {"n_estimator": [10]})


def test_a_model_skips_the_tasks_of_the_other_kind(table):
    classifier = Model("svm", make_pipeline(StandardScaler(), SVC()))
    assert (
        classifier.skip_reason(table("regression"))
        == "svm is a classifier, and this is a regression task"
    )
    assert classifier.skip_reason(table("multiclass")) is None
    assert "regressor" in Model("ridge", Ridge()).skip_reason(table("binary"))


def test_a_model_skips_a_metric_whose_output_it_lacks(table):
    def reason(estimator, grid=None):
        return Model("m", estimator, grid).skip_reason(table(), metric_named("log_loss"))

    assert reason(make_pipeline(SVC())) == "m has no predict_proba, which log_loss needs"
    assert reason(SGDClassifier(), {"loss": ["hinge", "log_loss"]}) is None
    assert reason(StackingClassifier([("svm", SVC())])) is None  # once it is fitted


def test_open_seeds_are_set_at_any_depth_and_explicit_ones_kept():
    members = [("open", RandomForestClassifier()), ("set", RandomForestClassifier(random_state=1))]
    model = Model("m", VotingClassifier(members), {"open": [SVC(), SVC(random_state=2)]})
    recipe = ModelRecipe(model, make_pipeline(RandomForestClassifier(), StandardScaler()), 9)
    assert [member.random_state for _, member in recipe.estimator().estimators] == [9, 1]
    assert [candidate["open"].random_state for candidate in recipe.candidates()] == [9, 2]
    assert recipe.transformer()[0].random_state == 9
    assert members[0][1].random_state is None


def test_unset_threads_mean_one():
    booster = pytest.importorskip("lightgbm").LGBMClassifier
    ebm = pytest.importorskip("interpret.glassbox").ExplainableBoostingClassifier
    subclass = type("Subclass", (KNeighborsClassifier,), {"fit": lambda self, X, y: self})
    estimators = [booster(), ebm(), booster(n_jobs=3), subclass()]
    prepared = [ModelRecipe(Model("m", e), None, 0).estimator() for e in estimators]
    assert [estimator.n_jobs for estimator in prepared] == [1, 1, 3, None]
    assert ModelRecipe(Model("m", booster(seed=5)), None, 0).estimator().random_state is None


def test_preprocessing_must_be_a_transformer():
    with pytest.raises(InputError, match="transformer or None"):
        ModelRecipe(Model("m", SVC()), StandardScaler, 0)


def test_a_description_is_plain_and_has_no_addresses():
    grid = {"kernel": [lambda a, b: a @ b.T], "C": np.array([1.0, np.inf]), "coef0": [object()]}
    record = ModelRecipe(Model("m", SVC(degree=2), grid), StandardScaler(), 3).describe()
    assert record.estimator == "SVC(degree=2, random_state=3)"
    assert record.grid == [{"kernel": ["<lambda>"], "C": [1, "inf"], "coef0": ["<object object>"]}]
    assert record.preprocessing == "StandardScaler()"
    native = ModelRecipe(Model("m", SVC(), native=True), StandardScaler(), 3)
    assert native.describe().preprocessing == ""


def test_listing_the_catalogue_loads_no_library():
    code = (
        "import sys; from hugiml.nested_cv.catalogue import *;"
        "[missing_library(name) for name in MODEL_IDS]; sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
