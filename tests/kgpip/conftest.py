import itertools
import time

import numpy as np
import pandas as pd
import pytest

from hugiml.kgpip import estimator
from hugiml.kgpip.advice import Advice, Suggestion
from hugiml.kgpip.steps import Skeleton


@pytest.fixture
def ticking(monkeypatch):
    """A clock that advances at each reading, so that a search is the same on any machine."""
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) * 0.002)


@pytest.fixture
def advising(monkeypatch):
    """Replaces the advice by the given skeletons, or learners, with quick settings."""

    def advise(*skeletons, **settings):
        start = {"rounds": 5, "trees": 10, "epochs": 10} | settings
        skeletons = [Skeleton((), s) if isinstance(s, str) else s for s in skeletons]
        advice = Advice([Suggestion(s, [start]) for s in skeletons], ["near"], [], "generator")
        monkeypatch.setattr(estimator, "advise", lambda *_, **__: advice)
        monkeypatch.setattr(estimator, "with_staples", lambda advised, _: advised)

    return advise


@pytest.fixture
def mixed():
    """A table with every kind of column, and a signal that needs the first three."""

    def make(rows=240, seed=0):
        random = np.random.default_rng(seed)
        number, level, mood = random.normal(size=rows), *random.integers(2, size=(2, rows))
        filler = random.integers(40, size=(rows, 3))
        X = pd.DataFrame(
            {
                "number": np.where(random.random(rows) < 0.03, np.nan, number),
                "level": pd.Categorical(np.array(["low", "high"])[level]),
                "text": [
                    f"{['bad', 'good'][m]} w{a} w{b} w{c}"
                    for m, (a, b, c) in zip(mood, filler, strict=True)
                ],
                "id": [f"row{seed}-{row}" for row in range(rows)],
                "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(filler[:, 0], "D"),
                "flag": pd.array(np.where(filler[:, 1] > 3, filler[:, 1] > 20, None), "boolean"),
                "empty": np.nan,
                "wild": np.where(filler[:, 2] == 0, np.inf, 1.0),
            }
        )
        return X, number + 2 * level + 2 * mood - 2

    return make
