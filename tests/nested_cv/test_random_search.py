import numpy as np
import pytest
from scipy.stats import loguniform, randint
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing
from hugiml.nested_cv.protocol import PROTOCOL

SPACE = [
    {"C": loguniform(0.01, 100), "gamma": [0.1, 1]},
    {"kernel": ["poly"], "degree": randint(1, 4)},
]


def test_candidates_and_scores_are_randomized_searchs(table, recipe):
    dataset = table("regression")
    plan, made = (
        steps.plan(dataset, FoldSettings()),
        recipe(dataset, Model("m", SVR(), SPACE), metric="mae", trials=7),
    )
    outer, inner = plan.folds[0]
    oracle = RandomizedSearchCV(
        Pipeline([("prepare", default_preprocessing()), ("m", SVR())]),
        [{f"m__{key}": values for key, values in part.items()} for part in SPACE],
        n_iter=7,
        scoring="neg_mean_absolute_error",
        cv=[(part.train, part.test) for part in inner],
        random_state=42,
        refit=False,
    ).fit(dataset.X, dataset.y)
    ours = [{f"m__{key}": value for key, value in c.items()} for c in made.candidates()]
    assert ours == oracle.cv_results_["params"]
    record, predictions = steps.run_fold(plan, made, 0)
    assert (record.candidate, record.inner_score) == (oracle.best_index_, -oracle.best_score_)
    assert record.score == pytest.approx(
        np.abs(predictions.y - predictions.outputs["predict"]).mean()
    )
    assert list(predictions.rows) == list(outer.test)
    assert (
        steps.repeat_fold(plan, made, 0, record.candidate).record.predictions == record.predictions
    )


def test_plain_lists_stay_a_whole_grid(table, recipe):
    made = recipe(table(), Model("m", SVC(), {"C": [1, 2, 3], "gamma": [1, 2]}), trials=2)
    assert made.n_candidates == len(made.candidates()) == 6
    assert made.describe().fitting == ""


def test_a_space_is_described_and_identified_by_what_is_drawn(table, recipe):
    first, same, longer = (recipe(table(), Model("m", SVC(), SPACE), trials=n) for n in (3, 3, 4))
    assert first.describe().grid[0]["C"] == "loguniform(0.01 to 100)"
    assert first.describe().fitting == "The candidates were drawn at random with seed 42."
    SPACE[0]["C"].rvs()
    assert first.ingredients()["grid"] == same.ingredients()["grid"] != longer.ingredients()["grid"]


def test_one_model_can_classify_and_regress(table, run, recipe):
    shared_grid = Model("m", SVC(), {"C": [0.1, 1]}, regressor=SVR())
    own_grid = Model("m", SVC(), {"C": [1]}, regressor=Ridge(), regressor_grid={"alpha": [1, 1e6]})
    assert run(table("regression"), shared_grid, n=1)[0].parameters == {"C": 1}
    assert run(table("regression"), own_grid, n=1)[0].parameters == {"alpha": 1}
    assert own_grid.skip_reason(table("regression")) is None
    described = [recipe(table(t), own_grid).describe().estimator for t in ("binary", "regression")]
    assert described == ["SVC(random_state=42)", "Ridge(random_state=42)"]
    with pytest.raises(InputError, match=r"regressor_grid.*'C'"):
        Model("m", SVC(), {"C": [1]}, regressor=Ridge())


def test_a_race_is_recorded_and_is_one_step_on_any_number_of_workers(table, recipe):
    dataset, model = table(), Model("m", SVC(), SPACE)
    exact, raced = (recipe(dataset, model, trials=12, search=name) for name in ("exact", "race"))
    assert "raced" in raced.describe().fitting
    assert "raced" not in exact.describe().fitting
    assert raced.ingredients()["grid"] != exact.ingredients()["grid"]
    plan = steps.plan(dataset, FoldSettings())
    [step] = PROTOCOL.steps(plan, raced, 0, workers=3)
    assert step.function(plan, raced, *step.args).record.search == "race, general"
