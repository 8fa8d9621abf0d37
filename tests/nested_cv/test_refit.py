import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline

from hugiml.data import Dataset
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing


def raw_table(labels):
    random = np.random.default_rng(0)
    codes = random.integers(len(labels), size=80)
    days = pd.to_timedelta(codes * 3 + random.integers(4, size=80), "D")
    return pd.DataFrame(
        {
            "size": codes + random.normal(size=80),
            "plan": random.choice(["1", "2", "3+", None], 80),
            "paid": random.random(80) < 0.5,
            "day": (pd.Timestamp("1970-01-01") + days).strftime("%Y-%m-%d"),
            7: random.integers(5, size=80),
            "y": np.array(labels)[codes],
        }
    )


@pytest.fixture
def refit(recipe):
    def refit(frame, model, **roles):
        dataset = Dataset.from_frame(frame, "y", **roles)
        return pickle.loads(
            pickle.dumps(steps.refit(dataset, recipe(dataset, model), FoldSettings()))
        )

    return refit


def test_it_equals_a_grid_search_on_all_rows(refit):
    frame, grid = raw_table(["no", "yes"]), [0.001, 1]
    dataset = Dataset.from_frame(frame, "y")
    oracle = GridSearchCV(
        make_pipeline(default_preprocessing(), LogisticRegression()),
        {"logisticregression__C": grid},
        scoring="roc_auc",
        cv=StratifiedKFold(3, shuffle=True, random_state=42),
    ).fit(dataset.X, dataset.y)
    ours = refit(frame, Model("m", LogisticRegression(), {"C": grid}))
    assert ours.best_score_ == oracle.best_score_
    shuffled = frame[frame.columns[::-1]].set_axis(range(100, 180))
    np.testing.assert_array_equal(ours.predict_proba(shuffled), oracle.predict_proba(dataset.X))
    assert get_scorer("roc_auc")(ours, frame, frame.y) == oracle.score(dataset.X, dataset.y)


@pytest.mark.parametrize("labels", [["b", "a", "c"], [0.5, 1.5], [True, False], [10, -1]], ids=str)
@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_it_answers_in_the_users_labels_also_for_one_new_row(refit, labels, library):
    module = pytest.importorskip(library)
    if library == "xgboost":
        estimator = module.XGBClassifier(n_estimators=9, enable_categorical=True)
    else:
        estimator = module.CatBoostClassifier(iterations=9, depth=2)
    frame = raw_table(labels)
    model = refit(frame, Model("m", estimator, native=True))
    assert model.classes_.tolist() == sorted(labels)
    assert np.mean(model.predict(frame) == frame.y) > 0.8
    for plan in (2, "new", None):
        assert model.predict(frame[:1].assign(plan=plan))[0] in labels


def test_a_regressor_has_no_probabilities_and_names_a_missing_column(refit):
    frame = raw_table(np.linspace(0, 1, 40))
    model = refit(frame, Model("m", Ridge()), task="regression")
    assert get_scorer("r2")(model, frame, frame.y) > 0.9
    assert not hasattr(model, "predict_proba")
    with pytest.raises(InputError, match="- plan"):
        model.predict(frame.drop(columns="plan"))
