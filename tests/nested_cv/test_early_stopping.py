from dataclasses import replace

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hugiml.data.splits import FoldSettings
from hugiml.nested_cv import steps
from hugiml.nested_cv.fold_data import training_part
from hugiml.nested_cv.model import Model

pytestmark = pytest.mark.filterwarnings("error")

STOPPING = {"n_estimators": 3000, "learning_rate": 0.3, "early_stopping_rounds": 3}


def booster(library, task="binary", **settings):
    stem = {"lightgbm": "LGBM", "xgboost": "XGB", "catboost": "CatBoost"}[library]
    name = stem + ("Regressor" if task == "regression" else "Classifier")
    quiet = {"verbose": -1, "min_child_samples": 5} if library == "lightgbm" else {}
    return getattr(pytest.importorskip(library), name)(max_depth=2, **quiet | STOPPING | settings)


def rounds(fitted):
    return getattr(fitted, "best_iteration_", None) or getattr(fitted, "best_iteration", 0)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_pipelines_last_step_stops_early(
    table, recipe, capfd, tmp_path, monkeypatch, library, task
):
    monkeypatch.chdir(tmp_path)
    dataset = table(task, rows=200, weights=np.arange(200) % 3 + 1.0)
    # Validation rows that missed the scaler would be far from all training rows.
    dataset = replace(dataset, X=dataset.X.assign(signal=dataset.X.signal + 100))
    made = recipe(dataset, Model("m", make_pipeline(StandardScaler(), booster(library, task))))
    assert 1 < rounds(steps.refit(dataset, made, FoldSettings()).estimator_[-1]) < 200
    assert "stopped early by the loss on 10% of each training part" in made.describe().fitting
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_callbacks_and_fit_parameters_ask_for_it_too(table, recipe):
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    off = {"early_stopping_rounds": None}
    models = [
        Model(
            "m",
            booster("lightgbm", **off),
            fit_params={"callbacks": [lightgbm.early_stopping(3, verbose=False)]},
        ),
        Model("m", booster("xgboost", **off, callbacks=[xgboost.callback.EarlyStopping(rounds=3)])),
        Model("m", booster("catboost", **off), fit_params={"early_stopping_rounds": 3}),
    ]
    for model in models:
        dataset = table(rows=200)
        assert (
            0
            < rounds(steps.refit(dataset, recipe(dataset, model), FoldSettings()).estimator_)
            < 200
        )


def test_a_subclass_gets_validation_rows_only_if_its_fit_takes_them(table, run):
    base = type(booster("xgboost"))

    class FindsItsOwn(base):
        def fit(self, X, y):
            return super().fit(X[9:], y[9:], eval_set=[(X[:9], y[:9])], verbose=False)

    class PassesOn(base):
        def fit(self, X, y, **arguments):
            return super().fit(X, y, **arguments)

    kinds = FindsItsOwn, PassesOn, base
    [own], [passed], [stock] = (run(table(), Model("m", k(**STOPPING)), n=1) for k in kinds)
    assert own.predictions != passed.predictions == stock.predictions


def test_only_the_candidates_that_stop_early_give_up_rows(table, run):
    def inner_score(values):
        model = Model("m", booster("xgboost", n_estimators=9), {"early_stopping_rounds": values})
        return run(table(), model, n=1, metric="log_loss")[0].inner_score

    never, always = inner_score([None, None]), inner_score([3, 3])
    assert never != always
    assert inner_score([None, 3]) == min(never, always)


@pytest.mark.parametrize("role", ["groups", "times"])
def test_validation_rows_come_from_the_training_part_by_group_or_time(table, recipe, role):
    values = np.random.default_rng(0).permutation(300) // 5
    dataset = table(rows=300, **{role: values})
    plan = steps.plan(dataset, FoldSettings())
    train = plan.folds[-1].outer.train
    part = training_part(plan, recipe(dataset, Model("m", booster("lightgbm"))), train, True)
    fitted, stopping = part.rows.X.index, part.stopping.X.index
    assert sorted([*fitted, *stopping]) == list(train)
    assert not set(values[fitted]) & set(values[stopping])
    assert role == "groups" or values[fitted].max() < values[stopping].min()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_tiny_table_with_rare_classes_is_still_scored(table, run, library):
    dataset = table("multiclass", labels=["a"] * 5 + ["c"] * 5 + ["b"])
    model = Model("m", booster(library, n_estimators=5), {"learning_rate": [0.1, 0.3]})
    assert [record.note for record in run(dataset, model, FoldSettings(2, 2))] == ["", ""]
