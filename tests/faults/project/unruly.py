"""AutoML systems that misbehave, each in one way, and a witness that runs after them."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import psutil

from hugiml import System

SIGNALS = Path(os.environ["PROBE_SIGNALS"])
SLEEP = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
MEMORY = []  # what an earlier run could leave for a later one


def leave_daemon():
    """In a session of its own and without a parent, as hard to find as can be."""
    if (pid := os.fork()) == 0:
        daemon = subprocess.Popen(SLEEP, start_new_session=True)
        (SIGNALS / f"pid-{daemon.pid}").touch()
        os._exit(0)
    os.waitpid(pid, 0)
    (SIGNALS / f"file-{os.getpid()}").write_text(tempfile.mkstemp()[1])


def hang_in_child():
    leave_daemon()
    subprocess.run(SLEEP)


class Unruly:
    def __init__(self, in_fit=bool, in_predict=bool):
        self._in_fit, self._in_predict = in_fit, in_predict

    def fit(self, X, y):
        self.pipeline_ = {"remembered": len(MEMORY), "cores": joblib.cpu_count()}
        self.pipeline_["running"] = [
            file.name for file in SIGNALS.glob("pid-*") if is_running(int(file.name[4:]))
        ]
        MEMORY.append(self._in_fit())
        self._label = y[0]

    def predict(self, X):
        self._in_predict()
        return [self._label] * len(X)


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def forever():
    time.sleep(600)


def first_run_only(fault):
    return lambda task, budget, seed: Unruly(*fault) if seed == 123 else Unruly()


def slow_import(task, budget, seed):
    time.sleep(2.5 if seed == 123 else 0)  # longer than the budget and its grace
    return Unruly()


def pytest_hugiml_systems():
    faults = {
        "in-fit": [forever],
        "in-native": [lambda: ctypes.PyDLL(None).sleep(600)],  # with the GIL held
        "in-predict": [bool, forever],
        "in-child": [hang_in_child],
        "litters": [leave_daemon],
        "segfaults": [lambda: ctypes.string_at(0)],
        "exits": [lambda: os._exit(0)],
        "raises": [lambda: 1 / 0],
    }
    systems = [System(name, first_run_only(fault)) for name, fault in faults.items()]
    return [*systems, System("slow-import", slow_import)]
