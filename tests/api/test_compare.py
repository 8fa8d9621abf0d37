"""`compare` and `load_run` beside scikit-learn's own loops."""

import json
import re
import subprocess
import sys
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, f1_score, log_loss
from sklearn.model_selection import (
    GridSearchCV,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import hugiml
from hugiml import Dataset, Metric, Model, System
from hugiml.cli import main
from hugiml.errors import InputError

OUTER, INNER = (StratifiedKFold(k, shuffle=True, random_state=42) for k in (5, 3))
GRID = {"max_depth": [1, 2, 6], "min_samples_leaf": [1, 20]}
TREE = Model("tree", DecisionTreeClassifier(random_state=0), GRID)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(150, 3)).astype("float32"), columns=list("abc"))
    return X.assign(y=np.where(X.a + random.normal(size=150) > 0.8, "fraud", "legit"))


def parts(frame):
    return frame[list("abc")], frame.y.to_numpy(object)


@pytest.mark.parametrize("scorer", ["neg_log_loss", "balanced_accuracy", "roc_auc"])
def test_the_metric_is_what_is_tuned_and_scored(frame, scorer):
    metric = scorer.removeprefix("neg_")
    run = hugiml.compare(TREE, frame, target="y", metric=metric)
    search = GridSearchCV(TREE.estimator, GRID, scoring=scorer, cv=INNER)
    expected = cross_val_score(search, *parts(frame), scoring=scorer, cv=OUTER)
    assert run.folds.score.to_numpy() == pytest.approx(np.abs(expected), abs=1e-12)
    assert list(run.summary) == [metric]
    assert (run.results.candidates[0], run.results.positive_class[0]) == (6, "fraud")


def test_a_loss_ranks_the_lowest_first(frame):
    models = {"tree": DecisionTreeClassifier(), "linear": LogisticRegression()}
    run = hugiml.compare(models, frame, target="y", metric="log_loss")
    assert run.summary["log_loss"]["leaderboard"][0]["model"] == "linear"
    assert run.results.score.min() == run.results.set_index("model").score["linear"] > 0


def test_predictions_name_the_rows_of_the_table_as_given(frame):
    X, y = parts(frame)
    gapped = pd.concat([frame.iloc[:2].assign(y=None), frame]).set_axis(range(900, 1052))
    got = hugiml.compare(GaussianNB(), gapped, target="y").predictions("table", "GaussianNB")
    assert list(got) == ["row", "fold", "y", "prediction", "p_fraud", "p_legit"]
    got = got.sort_values("row")
    assert (list(got.row), list(got.y)) == (list(range(2, 152)), list(y))
    expected = cross_val_predict(GaussianNB(), X, y, cv=OUTER, method="predict_proba")
    assert got[["p_fraud", "p_legit"]].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_stored_run_is_the_same_run_and_is_rescored_without_a_fit(frame, tmp_path, capsys):
    run = hugiml.compare([TREE, Model("svm", SVC())], frame, target="y", dir="run")
    stored = hugiml.load_run("run")
    pd.testing.assert_frame_equal(stored.folds, run.folds)
    assert stored.summary == run.summary == json.loads((tmp_path / "run/summary.json").read_text())
    assert list(stored.results) == list(pd.read_csv("run/results.csv"))

    by_fold = stored.predictions("table", "tree").groupby("fold")
    f1 = np.mean([f1_score(part.y, part.prediction, pos_label="fraud") for _, part in by_fold])
    assert stored.rescore("f1").results.score[0] == pytest.approx(f1)
    hits = stored.rescore(Metric("hits", accuracy_score, "higher", "labels")).results
    assert list(hits.score) == list(stored.rescore("accuracy").results.score)
    assert set(hits.tuned_by) == {"roc_auc"}

    before = (tmp_path / "run/results.csv").read_bytes()
    assert main(["report", "run", "--metric", "log_loss", "--output", "by-loss"]) == 0
    assert "svm on table: it stored no predict_proba" in capsys.readouterr().out
    losses = [log_loss(part.y, part[["p_fraud", "p_legit"]]) for _, part in by_fold]
    assert hugiml.load_run("by-loss").results.score[0] == pytest.approx(np.mean(losses))
    assert (tmp_path / "run/results.csv").read_bytes() == before


def test_one_name_rescores_the_tasks_that_it_suits(frame):
    tables = [Dataset.from_frame(frame, target, target) for target in ("y", "a")]
    run = hugiml.compare(Model("m", GaussianNB(), regressor=Ridge()), tables)
    assert list(run.rescore("accuracy").results.metric) == ["accuracy", "r2"]
    with pytest.raises(InputError, match="none of this run's tables"):
        run.rescore("top_k_accuracy")


def test_fractional_labels_reach_a_metric_and_the_predictions_as_numbers(frame):
    frame = frame.assign(y=frame.y.map({"fraud": 10.5, "legit": 2.5}))
    found = Metric("found", lambda y, guess: np.mean(guess[y == 10.5] == 10.5), "higher", "labels")
    ours, builtin = (
        hugiml.compare(TREE, frame, target="y", metric=metric, positive=10.5)
        for metric in (found, "recall")
    )
    assert list(ours.folds.score) == list(builtin.folds.score)
    got = ours.predictions("table", "tree").sort_values("row")
    assert list(got.y) == list(frame.y)
    assert list(got.prediction) == list(np.where(got["p_10.5"] >= 0.5, 10.5, 2.5))


def test_labels_stay_out_of_what_git_would_commit(frame, tmp_path):
    hugiml.compare(GaussianNB(), frame, target="y", dir="run")
    subprocess.run(["git", "init", "-q"], check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-standard"], text=True
    )
    assert len(list(tmp_path.glob("run/predictions/*.parquet"))) == 5
    assert "predictions/" not in listed
    assert "run/folds.csv" in listed


def test_a_splitter_weights_and_an_own_metric_combine(frame):
    def cost(y_true, predicted, sample_weight):
        return np.average(np.abs(y_true - predicted) ** 1.5, weights=sample_weight)

    table = frame.drop(columns="y").assign(w=np.arange(150) % 7 + 0.5)
    splitter = ShuffleSplit(3, test_size=0.3, random_state=1)
    metric = Metric("cost", cost, better="lower", needs="values")
    run = hugiml.compare(Ridge(), table, target="a", weight="w", splits=splitter, metric=metric)
    expected = []
    for train, test in ((table.iloc[i], table.iloc[j]) for i, j in splitter.split(table)):
        fitted = Ridge().fit(train[["b", "c"]], train.a, train.w)
        expected.append(cost(test.a, fitted.predict(test[["b", "c"]]), test.w))
    assert run.folds.score.to_numpy() == pytest.approx(expected, rel=1e-5)


def test_refit_is_a_search_on_all_rows_that_takes_the_raw_table(frame):
    frame.to_csv("t.csv", index=False)
    run = hugiml.compare(TREE, "t.csv", target="y", metric="log_loss", dir="run")
    search = GridSearchCV(TREE.estimator, GRID, scoring="neg_log_loss", cv=INNER).fit(*parts(frame))
    expected = search.predict_proba(parts(frame)[0])
    stored = hugiml.load_run("run")
    for fitted in (run.refit("t", "tree"), stored.refit("t", TREE)):
        assert fitted.predict_proba(frame[list("cba")]) == pytest.approx(expected)
        assert fitted.score(frame, frame.y) == search.best_estimator_.score(*parts(frame))
    with pytest.raises(InputError, match="pass the Model itself"):
        stored.refit("t", "tree")
    with pytest.raises(InputError, match="not what this run compared"):
        stored.refit("t", Model("tree", GaussianNB()))


def test_tables_come_as_frames_files_names_and_datasets(frame):
    frame.iloc[:90].to_csv("file.csv", index=False)
    built = Dataset.from_frame(frame.iloc[60:], "y", "built")
    loaded = hugiml.load_dataset("SpectorGrade")
    run = hugiml.compare(GaussianNB(), [frame, "file.csv", "IrisSetosa", built, loaded], target="y")
    assert list(run.results.dataset) == ["table", "file", "IrisSetosa", "built", "SpectorGrade"]


def test_systems_run_under_a_budget_by_any_metric_and_refit(frame):
    system = System("bayes", lambda task, budget_seconds, seed: GaussianNB())
    blind = System("svm", lambda task, budget_seconds, seed: SVC())
    with pytest.warns(UserWarning, match="svm has no predict_proba"):
        run = hugiml.compare(
            [system, blind], frame, target="y", budget="30s", runs=1, metric="log_loss"
        )
    got = run.predictions("table", "bayes")
    assert list(run.results.score) == pytest.approx([log_loss(got.y, got[["p_fraud", "p_legit"]])])
    X, y = parts(frame)
    assert list(run.refit("table", "bayes").predict(frame)) == list(
        GaussianNB().fit(X, y).predict(X)
    )


def test_a_failure_is_never_silent_and_a_name_stays_text(frame):
    with pytest.warns(UserWarning, match="1 case failed, first <b>x"):
        run = hugiml.compare([Model("<b>x", SVC(C=-1)), TREE], frame, target="y")
    assert list(run.results.status) == ["error", "ok"]
    assert "&lt;b&gt;x" in run._repr_html_()
    assert "<b>x" not in run._repr_html_()
    assert "tree" in repr(run)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": None}, "with target="),
        ({"metrics": "f1"}, "Did you mean 'metric'"),
        ({"metric": "rmse"}, "binary task"),
        ({"metric": accuracy_score}, "Wrap a function as Metric"),
        ({"data": "absent.csv"}, "absent.csv"),
        ({"data": "IrisSetosa"}, "target= describes a DataFrame or a file"),
        ({"budget": "5s"}, "only without budget="),
        ({"models": [TREE, TREE]}, "is taken; name each model in a dictionary"),
        ({"outer_folds": "many"}, r"\(in Python, outer_folds=\)$"),
        ({"models": Ridge()}, "is a regressor"),
        ({"weight": np.ones(150)}, "not an array"),
        ({"models": Ridge}, "'Ridge': pass an instance"),
        ({"data": ["IrisSetosa"], "target": None, "splits": OUTER}, "IrisSetosa has its own"),
        ({"target": "a", "models": Ridge(), "positive": 1}, "positive"),
        ({"dask": "yes"}, "True or a running"),
    ],
)
def test_a_mistake_names_its_cause(frame, arguments, message):
    with pytest.raises(InputError, match=message):
        hugiml.compare(**{"models": TREE, "data": frame, "target": "y"} | arguments)


def test_a_script_without_a_main_guard_runs_its_own_class_on_dask(frame, tmp_path):
    frame.to_csv("t.csv", index=False)
    script = """
        import os, warnings, psutil, sklearn, hugiml
        from sklearn.naive_bayes import GaussianNB

        sklearn.set_config(assume_finite=True)
        pytest_pid = os.getpid()

        class Mine(GaussianNB):
            def fit(self, X, y):
                assert sklearn.get_config()["assume_finite"]
                for port in psutil.Process(pytest_pid).net_connections():
                    assert port.status != "LISTEN" or port.laddr.ip == "127.0.0.1", port
                warnings.warn("told" if os.getpid() == pytest_pid else "told from afar")
                warnings.warn("hushed", FutureWarning)
                return super().fit(X, y)

        warnings.simplefilter("ignore", FutureWarning)
        here = hugiml.compare(Mine(), "t.csv", target="y")
        there = hugiml.compare(Mine(), "t.csv", target="y", dask=True, workers=1)
        assert list(here.folds.score) == list(there.folds.score), there.results.error[0]
    """
    (tmp_path / "script.py").write_text(dedent(script))
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "UserWarning: told from afar" in done.stderr
    assert "FutureWarning: hushed" not in done.stderr


@pytest.mark.parametrize("option", [{"dask": True}, {"timeout": "30s"}, {"budget": "5s"}])
def test_windows_is_told_what_needs_posix(frame, option, monkeypatch):
    from hugiml.run import engines

    monkeypatch.setattr(engines, "sys", SimpleNamespace(platform="win32"))
    model = "constant" if "budget" in option else Model("bayes", GaussianNB())
    with pytest.raises(InputError, match="need Linux, macOS or WSL"):
        hugiml.compare(model, frame, target="y", **option)


def test_candidates_that_failed_are_shown_with_the_scores(frame):
    model = Model("tree", DecisionTreeClassifier(), {"max_depth": [-1, 2]})
    text = " ".join(str(hugiml.compare(model, frame, target="y", outer_folds=2)).split())
    assert "passed over, in tree on table. The first: InvalidParameterError" in text


def test_a_failure_points_at_the_users_code_and_not_at_ours(frame):
    class Broken(GaussianNB):
        def fit(self, X, y):
            raise RuntimeError("no good")

    with pytest.warns(UserWarning, match="no good") as caught:
        run = hugiml.compare(Broken(), frame, target="y", outer_folds=2)
    assert caught[0].filename == __file__
    _, innermost = re.findall(r'File "(.*)", line', run.results.error[0])
    assert innermost == __file__
