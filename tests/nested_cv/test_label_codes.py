from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.nested_cv.model import Model

xgboost = pytest.importorskip("xgboost")
IS_RARE = np.arange(120) % 4 == 0
FRAUD = np.where(IS_RARE, "fraud", "legit")


def test_xgboost_in_a_grid_leaves_the_other_candidates_labels_alone(table, run):
    dataset = table(labels=np.where(IS_RARE, 1, 2))
    weighted, weak = LogisticRegression(class_weight={1: 20}), xgboost.XGBClassifier(n_estimators=1)
    models = Model("m", Pipeline([("m", weighted)]), {"m": [weak, weighted]}), Model("m", weighted)
    [swapped], [alone] = (run(dataset, model, n=1, metric="recall") for model in models)
    assert (swapped.candidate, swapped.predictions, swapped.note) == (1, alone.predictions, "")


@pytest.mark.parametrize("name", ["xgboost.XGB", "lightgbm.LGBM", "catboost.CatBoost"])
def test_scale_pos_weight_weights_the_positive_class(table, run, name):
    library, stem = name.split(".")
    booster = getattr(pytest.importorskip(library), f"{stem}Classifier")(learning_rate=0.3)
    model = Model("m", booster, {"scale_pos_weight": [20], "n_estimators": [3, 6]})
    numbered = table(labels=IS_RARE.astype(int))
    named = replace(numbered, y=pd.Series(FRAUD))
    [ours], [expected] = (run(d, model, n=1, metric="brier_score") for d in (named, numbered))
    assert (ours.score, ours.inner_score) == pytest.approx((expected.score, expected.inner_score))


def test_validation_rows_of_the_users_own_get_the_same_codes(table, run):
    given = {"eval_set": [(np.zeros((8, 5)), FRAUD[:8])], "verbose": False}
    booster = xgboost.XGBClassifier(n_estimators=5, early_stopping_rounds=2)
    assert run(table(labels=FRAUD), Model("m", booster, fit_params=given), n=1)[0].score > 0.7


def test_a_label_that_a_model_would_not_find_is_refused(table, run):
    wrapper = FixedThresholdClassifier(xgboost.XGBClassifier(n_estimators=2), pos_label="fraud")
    with pytest.raises(InputError, match="pos_label names the label 'fraud'"):
        run(table(labels=FRAUD), Model("m", wrapper))
    fractions = Dataset.from_frame(table(rows=120).X.assign(y=IS_RARE + 0.5), "y")
    with pytest.raises(InputError, match=r"write '0\.5' for 0\.5"):
        run(fractions, Model("m", LogisticRegression(class_weight={0.5: 20})))


def test_fit_parameters_may_cover_rows_without_a_target(table, run):
    frame, weights = table(labels=FRAUD).X.assign(y=FRAUD), np.where(IS_RARE, 9.0, 1)
    gapped = frame.assign(y=frame.y.where(frame.index > 2))
    [whole], [kept] = (
        run(
            Dataset.from_frame(rows, "y"),
            Model("m", LogisticRegression(), fit_params={"sample_weight": w}),
            n=1,
        )
        for rows, w in ((gapped, weights), (frame[3:], weights[3:]))
    )
    assert whole.other_scores == kept.other_scores


def test_what_cannot_work_is_refused_with_the_cause():
    with pytest.raises(InputError, match="cannot stop early inside BaggingClassifier"):
        Model("m", BaggingClassifier(xgboost.XGBClassifier(early_stopping_rounds=2)))
    with pytest.raises(InputError, match="distribution of 'C' needs its arguments"):
        Model("m", LogisticRegression(), {"C": loguniform})
