from dataclasses import replace
from statistics import fmean

import pandas as pd
import pytest

from hugiml.data import load_dataset
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import catalogue
from hugiml.nested_cv.catalogue import MODEL_IDS, catalogue_model, missing_library
from hugiml.nested_cv.model import Model

pytestmark = pytest.mark.filterwarnings("error")

SMALLER = {
    "ebm": {"max_rounds": 20, "interactions": 1},
    "rulefit": {"n_estimators": 5, "max_rules": 3},
    "random-forest": {"n_estimators": 20},
    "catboost": {"n_estimators": 20},
    "catboost-default": {"n_estimators": 20},
    "ebm-default": {"max_rounds": 20, "interactions": 0, "outer_bags": 2},
    "lightgbm-wide": {"min_child_samples": 5},
}


def installed(name, task="binary"):
    if library := missing_library(name):
        pytest.skip(f"needs {library}")
    return catalogue_model(name, task)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", MODEL_IDS)
def test_every_model_learns_without_warnings_or_says_why_it_cannot(table, run, recipe, name, task):
    model = installed(name, task)
    unable = (name, task) == ("rulefit", "multiclass")
    assert (model.skip_reason(table(task)) is not None) == unable
    candidates = recipe(table(task), model).candidates()
    assert len(candidates) == 1 if name.endswith("-default") else 2 <= len(candidates) <= 25
    if not unable:
        last = candidates[-1] | SMALLER.get(name, {})
        one = Model(name, model.estimator, {k: [v] for k, v in last.items()}, model.native)
        [record] = run(table(task), one, n=1)
        assert record.score > (0 if task == "regression" else 0.55)
        assert name == "mlp" or record.inspection_units > 0


def test_logistic_regression_tries_both_penalties(table, run):
    model = catalogue_model("logistic-regression", "binary")
    [grid] = model.grids
    [penalty] = grid.keys() - {"linear__C", "linear__class_weight"}
    fixed = [{"linear__C": [0.1], penalty: [value]} for value in grid[penalty]]
    sizes = [run(table(), replace(model, grid=g), n=1)[0].inspection_units for g in fixed]
    assert sizes == [1, 5]


def test_rulefit_scores_the_smallest_task_by_its_rule(run):
    model = Model("m", installed("rulefit").estimator, {"n_estimators": [5], "max_rules": [3, 5]})
    [record] = run(load_dataset("LongleyHighEmployment"), model, n=1)
    assert record.inner_score > 0.5
    assert record.note == "RuleFit ran with cv=False: there are too few rows for its own 5 folds."


def test_hugiml_lists_its_terms_on_the_first_fold(table, run):
    first, second = run(table(), catalogue_model("hugiml", "binary"), FoldSettings(2, 2))
    assert any("signal" in term["term"] for term in first.terms)
    assert {"term", "weight", "odds_ratio", "support"} <= first.terms[0].keys()
    assert second.terms == []


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("SpectorGrade", "lightgbm"),
        ("SpectorGrade", "xgboost-budgeted"),
        ("CPunishHighExecutions", "random-forest"),
    ],
)
def test_scores_and_sizes_equal_the_published_ones(shared, run, task, name):
    published = pd.read_csv(shared / "reference/published_results.csv", index_col=[0, 1])
    expected, records = published.loc[(task, name), :], run(load_dataset(task), installed(name))
    assert fmean(r.score for r in records) == pytest.approx(expected.roc_auc, abs=1e-8)
    assert fmean(r.other_scores["brier"] for r in records) == pytest.approx(
        expected.brier, abs=1e-5
    )
    assert fmean(r.inspection_units for r in records) == expected.model_inspection_units


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'lightgbm'"):
        catalogue_model("lightgmb", "binary")


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda name: None)
    assert missing_library("ebm") == "interpret"
    assert missing_library("a user's model") is None
