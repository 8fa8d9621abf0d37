"""A module of the user's own, which no installed package provides."""

import os
import time
from pathlib import Path

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB


def signal_file(name):
    """Tests and models talk through files, which are no part of a model's identity."""
    return Path(os.environ["PROBE_SIGNALS"], name)


class Probe(ClassifierMixin, BaseEstimator):
    """Naive Bayes, which first does `action(label)`."""

    def __init__(self, action=len, label="", smoothing=1e-9):
        self.action, self.label, self.smoothing = action, label, smoothing

    def fit(self, X, y):
        self.action(self.label)
        self.model_ = GaussianNB(var_smoothing=self.smoothing).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def count(label):
    """Note a fit, and return how many there have been."""
    with signal_file(label).open("a") as log:
        log.write(".")
    return len(signal_file(label).read_text())


def count_and_hold(label):
    """Stand still in the fit of a session that the test asks for."""
    if signal_file(f"hold-{label}-{count(label)}").exists():
        signal_file("held").touch()
        time.sleep(600)
