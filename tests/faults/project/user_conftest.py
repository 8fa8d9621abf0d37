"""The conftest.py of a project whose models misbehave."""

import ctypes
import errno
import multiprocessing
import os
import signal
import time
from pathlib import Path

import joblib
import pandas as pd
from probes import Probe, count, count_and_hold, signal_file
from sklearn.datasets import make_classification

from hugiml import Dataset, Model


class Subclass(Probe):
    def predict_proba(self, X):
        return super().predict_proba(X)


def square(number):
    return number * number


def pool(method):
    with multiprocessing.get_context(method).Pool(1) as processes:
        assert processes.map(square, [2, 3]) == [4, 9]


def parallel(_):
    assert joblib.Parallel(2)(joblib.delayed(square)(n) for n in (2, 3)) == [4, 9]


def kill_once(victim):
    if count(victim) == 2:
        os.kill(os.getppid() if victim == "worker" else os.getpid(), signal.SIGKILL)
        time.sleep(600)


def segfault(_):
    ctypes.string_at(0)


def hang(_):
    time.sleep(600)


def hoard(_):
    held = b"x" * 400 * 10**6
    time.sleep(len(held))


def pytest_hugiml_models():
    return [
        Model("plain", Probe()),
        Model("tuned", Subclass(), grid={"smoothing": [1e-9, 0.3, 30]}),
        *(Model(name, Probe(count_and_hold, name)) for name in ("first", "second", "added")),
        *(Model(method, Probe(pool, method)) for method in ("fork", "spawn")),
        *(Model(f"kill-{victim}", Probe(kill_once, victim)) for victim in ("worker", "sandbox")),
        *(Model(action.__name__, Probe(action)) for action in (parallel, segfault, hang, hoard)),
    ]


def pytest_hugiml_datasets():
    for name, rows in (("small", 90), ("large", 10_000)):
        X, y = make_classification(rows, 4, flip_y=0.3, random_state=0)
        yield Dataset.from_frame(pd.DataFrame(X).add_prefix("x").assign(y=y), "y", name=name)


def pytest_runtest_setup():
    def stored_folds():
        return set(Path("run/checkpoints").glob("*-[0-9].json"))

    before = stored_folds()

    def full_disk(draft, target):
        if stored_folds() > before:  # there was room for one more
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        draft.rename(target)

    if signal_file("full-disk").exists():
        Path.replace = full_disk
