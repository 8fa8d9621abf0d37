import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from hugiml.errors import InputError
from hugiml.nested_cv.metrics import metric_for

BINARY, MULTICLASS = metric_for("binary"), metric_for("multiclass")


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


def test_binary_auc_equals_scikit_learns_to_the_last_bit():
    random = np.random.default_rng(0)
    for _ in range(200):
        y = np.append([0, 1], random.random(random.integers(400)) < random.random())
        response = (y * random.exponential() + random.normal(size=len(y))).round(random.integers(4))
        assert BINARY.score(y, response, [0, 1]) == roc_auc_score(y, response)


def test_macro_auc_equals_scikit_learns_to_the_last_bit():
    random = np.random.default_rng(0)
    for n_classes in range(3, 25):
        classes = np.arange(n_classes)
        y = np.append(classes, random.integers(n_classes, size=60))
        counts = random.integers(1, 5, size=(len(y), n_classes))
        response = counts / counts.sum(axis=1, keepdims=True)
        expected = roc_auc_score(y, response, multi_class="ovr")
        assert MULTICLASS.score(y, response, classes) == expected


def test_binary_response_prefers_the_decision_function_as_the_scorer_does():
    X, y = np.array([[-1.0], [1], [900], [1000]]), np.array([0, 1, 0, 1])
    fitted = LogisticRegression().fit(X[:2], y[:2])  # its last two probabilities are both 1
    score = BINARY.score(y, BINARY.response(fitted, X, [0, 1]), [0, 1])
    assert score == get_scorer("roc_auc")(fitted, X, y) == 0.75


@pytest.mark.parametrize("model", [PerfectProbabilities, PerfectDecisions])
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], ["a", "b", "c"]])
def test_a_perfect_model_scores_one_whatever_the_order_of_its_classes(model, labels):
    classes = np.array(labels)
    y = np.tile(classes, 4)
    metric = BINARY if len(classes) == 2 else MULTICLASS
    assert metric.score(y, metric.response(model(classes), y, classes), classes) == 1


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
def test_a_class_missing_from_training_scores_a_half_and_one_not_scored_is_left_out(model):
    classes = np.array(["a", "b", "c"])
    fitted = model.fit([[0], [1], [9], [10]], ["a", "a", "c", "c"])
    response = MULTICLASS.response(fitted, [[0], [10], [5.1]], classes)
    assert MULTICLASS.score(["a", "c", "b"], response, classes) == (1 + 0.5 + 1) / 3
    assert MULTICLASS.score(["a", "c"], response[:2], classes) == 1


def test_auc_of_one_class_is_undefined():
    assert np.isnan(BINARY.score([1, 1], np.array([0.1, 0.2]), [0, 1]))
    assert np.isnan(MULTICLASS.score([1, 1], np.ones((2, 3)), [0, 1, 2]))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_response_that_is_not_finite_is_an_error(task, bad):
    response = np.full((3, 3) if task == "multiclass" else 3, 0.5)
    response[0] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        metric_for(task).score([0, 1, 1], response, [0, 1, 2])


def test_a_model_without_a_score_for_each_class_is_refused():
    X, y = np.arange(6.0)[:, None], np.arange(6) % 3
    with pytest.raises(InputError, match="neither predict_proba nor decision_function"):
        MULTICLASS.response(LinearRegression().fit(X, y), X, [0, 1, 2])
    with pytest.raises(InputError, match="ovo"):
        MULTICLASS.response(SVC(decision_function_shape="ovo").fit(X, y), X, [0, 1, 2])
