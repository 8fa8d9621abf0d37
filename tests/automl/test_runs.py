import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.metrics import f1_score, log_loss, r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hugiml import Dataset, System, load_dataset
from hugiml.automl import catalogue, runs
from hugiml.automl.planning import ShippedDataset, plan, split
from hugiml.automl.protocol import PROTOCOL
from hugiml.automl.systems.floors import DefaultForest
from hugiml.columns import text_columns
from hugiml.errors import InputError
from hugiml.metrics import metric_named
from hugiml.protocol import Unsuited


def run(dataset, system, number=0, budget=30, limits=None, metric=None):
    shipped = pickle.loads(pickle.dumps(ShippedDataset(dataset)))
    limits = [] if limits is None else limits
    metric = metric_named(metric or PROTOCOL.default_metric(dataset.task))
    recipe = runs.SystemRecipe(system, budget, 123, metric)
    result = runs.run(shipped, recipe, number, lambda seconds, *_: limits.append(seconds))
    return result if isinstance(result, Unsuited) else result.record


def tree(task, budget_seconds, seed):
    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return kind(max_features=2, random_state=seed)


class Spy:
    def __call__(self, *arguments):
        self.arguments = arguments
        return self

    def fit(self, X, y):
        self.train, self.y = X, y

    def predict(self, X):
        self.test = X
        return [self.y[0]] * len(X)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def notes():
    """Each row has a word and a level that no other row has."""
    rows = range(120)
    frame = {
        "row": list(rows),
        "note": [f"a {'fine' if n % 3 else 'poor'} thing only{n} only{n}" for n in rows],
        "code": [f"c{n}" for n in rows],
        "y": ["good" if n % 3 else "bad" for n in rows],
    }
    return Dataset.from_frame(pd.DataFrame(frame), "y")


@pytest.mark.parametrize("number", [0, 1, 2])
@pytest.mark.parametrize(
    ("load", "metric"),
    [(load_wine, lambda *pair: f1_score(*pair, average="macro")), (load_diabetes, r2_score)],
)
def test_a_run_scores_as_the_published_recipe_does(load, metric, number):
    frame = load(as_frame=True).frame
    dataset = Dataset.from_frame(frame, "target")
    train, test = train_test_split(frame, random_state=123 + number)
    fitted = tree(dataset.task, 1, 123 + number).fit(train.drop(columns="target"), train.target)
    expected = metric(test.target, fitted.predict(test.drop(columns="target")))
    assert run(dataset, System("tree", tree), number).score == pytest.approx(expected, abs=1e-12)


def test_loading_is_taken_from_the_budget_and_from_the_limit(notes):
    spy, limits = Spy(), []
    record = run(notes, System("spy", spy), number=2, budget=100, limits=limits)
    assert spy.arguments == ("binary", 100 - record.load_seconds, 125)
    assert (limits[0], limits[2], limits[3]) == (105, 105 - record.load_seconds, 30)


def test_words_and_levels_come_from_the_training_part_alone(notes):
    spy = Spy()
    run(notes, System("spy", spy))
    assert list(spy.train) == ["row", "code", "note__fine", "note__poor", "note__thing"]
    assert set(spy.train.code.cat.categories) == {f"c{n}" for n in spy.train.row}
    assert spy.test.dtypes.equals(spy.train.dtypes)
    assert spy.test.code.isna().all()
    assert ((spy.test.note__fine > 0) == (spy.test.row % 3 > 0)).all()


def test_a_system_that_reads_text_gets_it_whole(notes):
    spy = Spy()
    assert run(notes, System("spy", spy, reads_text=True)).note == "Free text: note."
    assert list(spy.test.note) == list(notes.X.note[spy.test.row])


def test_ids_and_wordy_categories_are_not_text():
    table = pd.DataFrame(
        {
            "id": [f"id{n}" for n in range(300)],
            "purpose": [f"a new or used car {n % 25}" for n in range(300)],
            "name": [f"Person{n}, Mr. Some" for n in range(300)],
        }
    )
    assert text_columns(table) == text_columns(table.astype("category")) == ["name"]


def answering(predicted, y):
    """The run of a system that predicts this, for a table whose last three rows are the test."""

    class Answers(Spy):
        def predict(self, X):
            return predicted

    frame = pd.DataFrame({"x": range(len(y)), "y": y})
    task = "regression" if isinstance(y[0], float) else "classification"
    splits = [(range(len(y) - 3), range(len(y) - 3, len(y)))]
    return run(Dataset.from_frame(frame, "y", task=task, splits=splits), System("s", Answers()))


@pytest.mark.parametrize(
    ("kind", "predicted", "message"),
    [
        (int, [0, 1], "2 outputs for 3 rows"),
        (int, None, "not None"),
        (int, [[0.5, 0.5]] * 3, r"shape \(3, 2\)"),
        (int, [0, 1, np.nan], "unknown labels, such as nan"),
        (int, [0, 1, 2], "unknown labels, such as 2"),
        (int, ["0", "1", "1"], "unknown labels, such as '0'"),
        (int, [0.2, 0.9, 1], "unknown labels"),
        (float, [0, None, 1], "NaN"),
        (float, [0, np.inf, 1], "infinity"),
        (float, [0, 1e300, 1], "r2 on fold 0 is -inf"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_bad_predictions_are_refused(kind, predicted, message):
    with pytest.raises(ValueError, match=message):
        answering(predicted, [kind(label) for label in (0, 1, 0, 1, 1)])


def test_macro_f1_covers_the_labels_that_are_tested_or_predicted():
    # a: 1, c (only predicted): 0, z (never trained on): 0. Nothing for d.
    assert answering(list("aac"), list("acdacd" + "aaz")).score == 1 / 3


def test_r2_is_not_clipped():
    assert answering([[10]] * 3, [0.0, 1.0, 0.0, 1.0, 2.0]).score == -121.5


def test_a_system_gets_what_its_signatures_name_and_is_scored_with_the_weights():
    frame = load_wine(as_frame=True).frame.assign(w=range(1, 179), g=np.arange(178) % 20)
    dataset, told = Dataset.from_frame(frame, "target", weight="w", group="g"), {}

    class Asking(DecisionTreeClassifier):
        def fit(self, X, y, groups, sample_weight, time=None):
            told.update(groups=groups, weights=sample_weight, time=time)
            return super().fit(X, y, sample_weight)

    def factory(task, budget_seconds, seed, metric, cores):
        told.update(metric=metric.name, cores=cores)
        return Asking(max_depth=2, random_state=0)

    record = run(dataset, System("asking", factory), metric="log_loss")
    train, test = (frame.iloc[rows] for rows in split(dataset, 123))
    assert (told["metric"], told["cores"], told["time"]) == ("log_loss", 1, None)
    assert (list(told["groups"]), list(told["weights"])) == (list(train.g), list(train.w))
    columns = dataset.X.columns
    fitted = DecisionTreeClassifier(max_depth=2, random_state=0)
    probabilities = fitted.fit(train[columns], train.target, train.w).predict_proba(test[columns])
    assert record.score == pytest.approx(log_loss(test.target, probabilities, sample_weight=test.w))
    assert "cannot take sample weights" in run(dataset, System("spy", Spy())).reason
    assert "no predict_proba" in run(dataset, System("spy", Spy()), metric="log_loss").reason


def test_a_file_is_read_in_the_run_unless_the_table_has_been_changed(tmp_path):
    frame = load_wine(as_frame=True).frame
    frame.to_csv(tmp_path / "wine.csv", index=False)
    dataset, spy = Dataset.from_file(tmp_path / "wine.csv", "target"), Spy()
    run(replace(dataset, X=dataset.X[["ash"]]), System("spy", spy))
    assert list(spy.train) == ["ash"]
    frame.assign(ash=1.0).to_csv(tmp_path / "wine.csv", index=False)
    with pytest.raises(ValueError, match="has changed"):
        run(dataset, System("spy", spy))


@pytest.mark.parametrize("roles", [{"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}])
def test_groups_stay_whole_and_time_runs_forward(roles):
    generator = np.random.default_rng(0)
    t = generator.integers(40, size=200)
    frame = pd.DataFrame({"t": t, "g": t // 3, "x": t % 7, "y": generator.normal(size=200)})
    train, test = split(Dataset.from_frame(frame, "y", **roles), 123)
    assert min(len(train), len(test)) > 20
    assert ("group" not in roles) or set(frame.g[train]).isdisjoint(frame.g[test])
    assert ("time" not in roles) or t[train].max() < t[test].min()


def test_a_table_too_small_to_score_is_refused():
    dataset = Dataset.from_frame(pd.DataFrame({"x": [1, 2, 4], "y": [0.5, 1.5, 0.1]}), "y")
    with pytest.raises(InputError, match="2 would train and 1 test"):
        plan(dataset, 3, 123)


def test_a_scikit_learn_pipeline_is_recorded(notes):
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2))
    told = runs.pipeline_of(pipeline)
    assert (told["steps"], told["learner"]) == (["StandardScaler"], "DecisionTreeClassifier")
    assert told["hyperparameters"]["max_depth"] == 2
    assert run(notes, System("spy", Spy())).pipeline == {}


@pytest.mark.parametrize("table", ["synthetic-tickets", "synthetic-rents"])
@pytest.mark.parametrize("name", ["flaml", "random-forest", "hugiml", "kgpip"])
def test_each_built_in_system_beats_the_constant(name, table):
    if library := catalogue.missing_library(name):
        pytest.skip(f"needs {library}")
    dataset, system = load_dataset(table), catalogue.catalogue_system(name)
    if reason := system.skip_reason(dataset.task):
        pytest.skip(reason)
    record = run(dataset, system, budget=1.5)
    assert record.score > run(dataset, catalogue.catalogue_system("constant")).score + 0.1
    assert record.pipeline["learner"]


def test_the_forest_with_time_to_spare_is_scikit_learns_default():
    from sklearn.ensemble import RandomForestRegressor

    X, y = (part[:60] for part in load_diabetes(return_X_y=True, as_frame=True))
    expected = RandomForestRegressor(random_state=7).fit(X, y).predict(X)
    assert DefaultForest("regression", 3600, 7).fit(X, y).predict(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "a,b", "factory": tree}, "without commas"),
        ({"name": "a", "factory": DecisionTreeClassifier()}, "must be a function"),
        ({"name": "a", "factory": tree, "tasks": ["regresion"]}, "Did you mean 'regression'"),
    ],
)
def test_a_wrong_system_names_its_fault(arguments, message):
    with pytest.raises(InputError, match=message):
        System(**arguments)
