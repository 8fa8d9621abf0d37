import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from hugiml import Metric
from hugiml.errors import InputError
from hugiml.metrics import (
    Classes,
    MetricChoice,
    all_outputs,
    metric_named,
    output_of,
    secondary_scores,
)

AUC = metric_named("roc_auc")
TWO, THREE = Classes.of([0, 1]), Classes.of([0, 1, 2])
FRAUD = Classes.of(["fraud", "legit"], "fraud")
SCORERS = [name for name in sk.get_scorer_names() if not name.endswith("_samples")]


def scored(metric, fitted, X, y, classes, weights=None):
    output = output_of(fitted, metric.method_of(fitted, classes), X, classes)
    return metric.score(y, output, classes, weights)


def problem(task, labels=None):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = X[:, 0] + random.normal(size=200)
    if task == "regression":
        return LinearRegression().fit(X, y + 9), X, y + 9, None
    y = np.digitize(y, [0.5] if task == "binary" else [-0.5, 0.8])
    y = y if labels is None else np.array(labels)[y]
    return LogisticRegression().fit(X, y), X, y, Classes.of(np.unique(y))


@pytest.mark.parametrize("scorer", SCORERS)
def test_every_scorer_of_scikit_learn_is_known_and_gives_its_value(scorer):
    metric = pickle.loads(pickle.dumps(metric_named(scorer.removeprefix("neg_"))))
    assert metric.sign == (-1 if scorer.startswith("neg_") else 1)
    weights = np.random.default_rng(1).exponential(size=200)
    for task in metric.tasks:
        if task == "multiclass" and scorer == "neg_brier_score":
            continue  # which scikit-learn 1.6 refuses
        oracle = sk.get_scorer(
            "roc_auc_ovr" if (scorer, task) == ("roc_auc", "multiclass") else scorer
        )
        fitted, X, y, classes = problem(task)
        ours = metric.sign * scored(metric, fitted, X, y, classes)
        assert ours == pytest.approx(oracle(fitted, X, y), abs=1e-14)
        assert metric.best is None or ours <= metric.sign * metric.best
        if metric.takes_weights and "likelihood" not in scorer:
            ours = metric.sign * scored(metric, fitted, X, y, classes, weights)
            assert ours == pytest.approx(oracle(fitted, X, y, sample_weight=weights), abs=1e-14)


@pytest.mark.filterwarnings("ignore")
def test_counted_scores_equal_scikit_learns_to_the_last_bit():
    random = np.random.default_rng(0)
    oracles = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "f1_macro": partial(sk.f1_score, average="macro", zero_division=0),
    }
    for _ in range(60):
        n_classes, n_rows = random.choice([2, 2, 3, 30]), random.choice([1, 5, 40, 700])
        y, guess = random.integers(n_classes, size=(2, n_rows))
        classes = Classes.of(range(n_classes), random.integers(2))
        for name, oracle in oracles.items():
            assert metric_named(name).score(y, guess, classes) == oracle(y, guess)
        if n_classes == 2:
            expected = sk.f1_score(y, guess, pos_label=classes.positive, zero_division=0)
            assert metric_named("f1").score(y, guess, classes) == expected
            precision = random.choice([np.float32, np.float64])
            scores = random.random((n_rows, 2), precision).round(random.integers(1, 5))
            expected = sk.average_precision_score(
                y == classes.positive, scores[:, classes.positive]
            )
            assert metric_named("average_precision").score(y, scores, classes) == expected


def test_auc_equals_scikit_learns_to_the_last_bit():
    random = np.random.default_rng(0)
    for _ in range(200):
        y = np.append([0, 1], random.random(random.integers(400)) < random.random())
        scores = (y * random.exponential() + random.normal(size=len(y))).round(random.integers(4))
        assert AUC.score(y, np.c_[-scores, scores], TWO) == sk.roc_auc_score(y, scores)
    for n_classes in range(3, 25):
        labels = np.arange(n_classes)
        y = np.append(labels, random.integers(n_classes, size=60))
        counts = random.integers(1, 5, size=(len(y), n_classes))
        p = counts / counts.sum(axis=1, keepdims=True)
        assert AUC.score(y, p, Classes.of(labels)) == sk.roc_auc_score(y, p, multi_class="ovr")


def test_binary_auc_prefers_the_decision_function_as_the_scorer_does():
    X, y = np.array([[-1.0], [1], [900], [1000]]), np.array([0, 1, 0, 1])
    fitted = LogisticRegression().fit(X[:2], y[:2])  # its last two probabilities are both 1
    assert scored(AUC, fitted, X, y, TWO) == sk.get_scorer("roc_auc")(fitted, X, y) == 0.75


class Perfect(ClassifierMixin, BaseEstimator):
    """Reads the label from X, and lists its classes backwards."""

    def __init__(self, classes):
        self.classes = classes
        self.classes_ = classes[::-1]

    def indicators(self, X):
        return (X[:, None] == self.classes_).astype(float)


class PerfectProbabilities(Perfect):
    predict_proba = Perfect.indicators


class PerfectDecisions(Perfect):
    def decision_function(self, X):
        return self.indicators(X)[:, 1] if len(self.classes_) == 2 else self.indicators(X)


@pytest.mark.parametrize("model", [PerfectProbabilities, PerfectDecisions])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], ["a", "b", "c"]])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_perfect_model_scores_one_whatever_the_order_of_its_classes(model, labels, name):
    y = np.tile(labels, 4)
    for positive in labels[:2]:
        classes = Classes.of(labels, positive)
        assert scored(metric_named(name), model(np.array(labels)), y, y, classes) == 1


def test_a_model_trained_on_codes_answers_in_the_tables_labels():
    fitted, X, _, _ = problem("binary")
    meanings, classes = np.array(["c", "a"]), Classes.of(["a", "b", "c"])
    outputs = all_outputs(fitted, X, classes, meanings)
    assert (outputs["predict"] == meanings[fitted.predict(X)]).all()
    assert (outputs["predict_proba"][:, [2, 0]] == fitted.predict_proba(X)).all()


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
def test_a_class_missing_from_training_scores_a_half_and_one_not_scored_is_left_out(model):
    classes = Classes.of(["a", "b", "c"])
    fitted = model.fit([[0], [1], [9], [10]], ["a", "a", "c", "c"])
    assert scored(AUC, fitted, [[0], [10], [5.1]], ["a", "c", "b"], classes) == (1 + 0.5 + 1) / 3
    assert scored(AUC, fitted, [[0], [10]], ["a", "c"], classes) == 1


def test_auc_of_one_class_is_undefined():
    assert np.isnan(AUC.score([1, 1], np.ones((2, 2)), TWO))
    assert np.isnan(AUC.score([1, 1], np.ones((2, 3)), THREE))
    assert np.isnan(AUC.score([0, 1], np.eye(2), TWO, np.array([0.0, 1.0])))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_output_that_is_not_finite_is_an_error(bad):
    with pytest.raises(ValueError, match="NaN or infinity"):
        AUC.score([0, 1], np.array([[bad, 0.5], [0.5, 0.5]]), TWO)
    with pytest.raises(ValueError, match="NaN or infinity"):
        metric_named("r2").score([0, 1], np.array([bad, 0.5]), None)


def test_a_model_without_the_needed_output_is_refused():
    X, y = np.arange(6.0)[:, None], np.arange(6) % 3
    with pytest.raises(InputError, match="neither predict_proba nor decision_function"):
        scored(AUC, LinearRegression().fit(X, y), X, y, THREE)
    with pytest.raises(InputError, match="SVC has no predict_proba, which log_loss needs"):
        scored(metric_named("log_loss"), SVC().fit(X, y), X, y, THREE)
    with pytest.raises(InputError, match="ovo"):
        scored(AUC, SVC(decision_function_shape="ovo").fit(X, y), X, y, THREE)


def test_scores_of_one_class_are_those_of_the_positive_one():
    fitted, X, y, _ = problem("binary", ["legit", "fraud"])
    scores = secondary_scores(y, all_outputs(fitted, X, FRAUD), FRAUD)
    p = fitted.predict_proba(X)[:, 0]
    assert scores["f1"] == sk.f1_score(y, fitted.predict(X), pos_label="fraud")
    assert scores["average_precision"] == pytest.approx(sk.average_precision_score(y == "fraud", p))
    assert scores["log_loss"] == pytest.approx(sk.log_loss(y == "fraud", p))
    assert scores["accuracy"] == fitted.score(X, y)


def test_an_own_function_gets_the_labels_and_what_its_signature_names():
    fitted, X, y, _ = problem("binary", ["legit", "fraud"])
    weights = np.arange(200.0)

    def missed(y_true, p, pos_label, sample_weight):
        return np.average((y_true == pos_label) * (1 - p), weights=sample_weight)

    metric = Metric("missed", missed, better="lower", needs="proba")
    metric.check_positive_class(FRAUD)
    expected = np.average((y == "fraud") * fitted.predict_proba(X)[:, 1], weights=weights)
    assert scored(metric, fitted, X, y, FRAUD, weights) == pytest.approx(expected)
    plain = Metric("hits", lambda y_true, labels: np.mean(y_true == labels), "higher", "labels")
    assert scored(plain, fitted, X, y, FRAUD) == fitted.score(X, y)
    with pytest.raises(InputError, match="takes no sample_weight"):
        scored(plain, fitted, X, y, FRAUD, weights)


@pytest.mark.parametrize(
    ("function", "better"), [(sk.roc_auc_score, "higher"), (sk.log_loss, "lower")]
)
def test_a_function_that_assumes_the_second_label_is_refused_where_that_is_wrong(function, better):
    metric = Metric("mine", function, better, "proba")
    metric.check_positive_class(Classes.of(["no", "yes"], "yes"))
    with pytest.raises(InputError, match=r"prefers wrong predictions.*'fraud'"):
        metric.check_positive_class(FRAUD)


def test_the_choice_goes_by_task_and_falls_back_on_the_default():
    choice = MetricChoice.parse("classification = log_loss,")
    assert choice.for_table("t", "multiclass", "roc_auc").name == "log_loss"
    assert choice.for_table("t", "regression", "r2").name == "r2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("logloss", "Did you mean 'log_loss'"),
        ("neg_log_loss", "write log_loss"),
        ("f1", "not for t, which is a multiclass task.*multiclass=f1_macro"),
        ("accuracy,f1", "one metric"),
        ("regression=accuracy", "not for regression tasks"),
        ("binry=f1", "Did you mean 'binary'"),
        ("binary=f1,classification=accuracy", "two metrics for binary"),
    ],
)
def test_a_mistaken_choice_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        MetricChoice.parse(text).for_table("t", "multiclass", "roc_auc")


def test_a_mistaken_metric_names_the_cause():
    with pytest.raises(InputError, match="Did you mean 'lower'"):
        Metric("m", len, better="low", needs="labels")
    with pytest.raises(InputError, match="is taken"):
        MetricChoice.parse(None, [Metric("f1", len, "higher", "labels")])


def test_choosing_a_metric_does_not_load_scikit_learn():
    code = (
        "import sys; from hugiml.metrics import MetricChoice; MetricChoice.parse('f1');"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
