"""Random histories of run, kill, edit, resume, reuse and merge.

Each session is a process of its own, which imports the user's library afresh. After each step
every score is the one that scikit-learn gives for today's project, and nothing has been lost.
"""

import importlib
import multiprocessing
import os
import random
import signal
import sys
from functools import cache
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

from hugiml import Model, compare
from hugiml.api import FinishedRun
from hugiml.cli import main
from hugiml.errors import InputError
from hugiml.results.cases import is_superseded
from hugiml.results.merge import merge
from hugiml.results.store import read_run
from hugiml.run import session as sessions

SEEDS = range(int(os.environ.get("HUGIML_HISTORIES", "3")))
STEPS = 14
TABLES, MODELS = ("t", "u"), ("own", "stock")

LIBRARY = """
import os
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

class Own(GaussianNB):
    def fit(self, X, y):
        from history_lib.helper import IN_CODE
        in_data = int(Path(__file__).with_name("data.txt").read_text())
        in_file, in_variable = int(Path("settings.txt").read_text()), int(os.environ["LEVEL"])
        self.var_smoothing = 0.1 * (1 + IN_CODE + 2 * in_data + 4 * in_file + 8 * in_variable)
        return super().fit(X, y)
"""


@cache
def table(name, version):
    X, y = make_classification(40, 4, flip_y=0.3, random_state=2 * TABLES.index(name) + version)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@cache
def fresh_score(name, version, smoothing):
    rows, folds = table(name, version), StratifiedKFold(2, shuffle=True, random_state=42)
    model = GaussianNB(var_smoothing=smoothing)
    X = rows.drop(columns="y")
    return -cross_val_score(model, X, rows.y, cv=folds, scoring="neg_log_loss").mean()


class Project:
    def __init__(self):
        self.state = dict.fromkeys(["code", "data", "file", "variable", "stock", *TABLES], 0)
        Path("history_lib").mkdir()
        Path("history_lib/__init__.py").write_text(LIBRARY)
        self.save()

    def save(self):
        Path("history_lib/helper.py").write_text(f"IN_CODE = {self.state['code']}")
        Path("history_lib/data.txt").write_text(str(self.state["data"]))
        Path("settings.txt").write_text(str(self.state["file"]))

    def smoothing(self, model):
        s = self.state
        own = 0.1 * (1 + s["code"] + 2 * s["data"] + 4 * s["file"] + 8 * s["variable"])
        return own if model == "own" else 1.0 + s["stock"]

    def expected(self, name, model):
        return pytest.approx(fresh_score(name, self.state[name], self.smoothing(model)), abs=1e-9)

    def session(self, *arguments, **options):
        """Its exit code: 0, 4 for a refusal, 2 for an interruption, or minus the signal."""
        context = multiprocessing.get_context("fork")
        process = context.Process(target=self._session, args=arguments, kwargs=options)
        process.start()
        process.join()
        return process.exitcode

    def _session(self, names, models, stop=None, **options):
        os.environ["LEVEL"] = str(self.state["variable"])
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(Path.cwd()))
        known = {
            "own": importlib.import_module("history_lib").Own(),
            "stock": GaussianNB(var_smoothing=self.smoothing("stock")),
        }
        if stop:
            stop_at_a_write(*stop)
        try:
            compare(
                [Model(model, known[model]) for model in models],
                {name: table(name, self.state[name]) for name in names},
                **{"target": "y", "metric": "log_loss", "outer_folds": 2, "preprocessing": None},
                **options,
            )
        except InputError:
            sys.exit(4)
        except KeyboardInterrupt:
            sys.exit(2)


def stop_at_a_write(number, writes):
    """Send this process a signal just before it puts its nth file in place."""
    put_in_place, left = Path.replace, iter(range(writes, -1000, -1))

    def replace(draft, target):
        if next(left) == 0:
            os.kill(os.getpid(), number)
        return put_in_place(draft, target)

    Path.replace = replace


def stored(folder):
    """The finished cases by their original names, and those of them that are current."""
    if not Path(folder, "run.json").exists():  # it was killed before it began
        return set(), {}
    run = read_run(Path(folder))
    finished, current = set(), {}
    for case in run.cases:
        name = run.datasets[case.dataset].earlier_name or case.dataset
        finished.add((name, run.entrant(case.model).name))
        if not is_superseded(run, case):
            current[case.dataset, case.model] = case
    return finished, current


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FinishedRun, "write_reports", lambda *_: None)
    monkeypatch.setattr(sessions, "current_commit", lambda _: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    # Loads, before any fork, all that a session needs.
    compare(Model("warm", GaussianNB()), table("t", 0), target="y", outer_folds=2)
    return Project()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_score_is_a_fresh_runs_and_nothing_is_lost(project, seed):
    chance, folders, finished = random.Random(seed), [], {}
    Path("theirs").mkdir()
    Path("theirs/results.csv").write_text("three weeks of work")
    assert project.session(TABLES, MODELS, dir="theirs", resume=True) == 4

    def some(items):
        return chance.sample(items, chance.choice([1, 2, 2]))

    for step in range(STEPS):
        action = chance.choice(["run", "edit", "edit", "resume", "resume", "reuse", "merge"])
        whole = [folder for folder in folders if stored(folder)[1]]
        if action == "edit":
            project.state[chance.choice(list(project.state))] ^= 1
            project.save()
            continue
        if action == "merge" and len(whole) > 1:
            check_merge(chance.sample(whole, 2))
            continue
        folder = chance.choice(folders) if action == "resume" and folders else f"run{step}"
        options = {"dir": folder, "resume": folder in folders or None}
        if action == "reuse" and whole:
            options["reuse"] = source = chance.choice(whole)
            if chance.random() < 0.5 and main(["accept", source, f"base{step}"]) == 0:
                options["reuse"] = f"base{step}"
        if chance.random() < 0.4:
            options["stop"] = chance.choice([signal.SIGKILL, signal.SIGTERM]), chance.randrange(20)
        names, models = some(TABLES), some(MODELS)
        others = {f: contents(f) for f in ("theirs", *folders) if f != folder}

        status = project.session(names, models, **options)

        assert status == 0 or ("stop" in options and status in (2, -signal.SIGKILL))
        assert {f: contents(f) for f in others} == others
        if folder not in folders and Path(folder).exists():
            folders.append(folder)
            Path(folder, ".gitkeep").write_text("mine")
        assert Path(folder, ".gitkeep").read_text() == "mine"
        now, current = stored(folder)
        assert now >= finished.get(folder, set())
        finished[folder] = now
        for key in product(names, models) if status == 0 else ():
            assert current[key].score == project.expected(*key)
        assert len({c.recipe_hash for c in current.values() if c.model == "own"}) <= 1


def check_merge(folders):
    runs = {folder: read_run(Path(folder)) for folder in folders}
    try:
        merged, _ = merge(runs)
    except InputError:
        cases = [case for run in runs.values() for case in run.cases]
        agree = all(
            (a.model != b.model or a.recipe_hash == b.recipe_hash)
            and (a.dataset != b.dataset or a.data_hash == b.data_hash)
            and ((a.dataset, a.model) != (b.dataset, b.model) or a.score == b.score)
            for a, b in product(cases, cases)
        )
        assert not agree
        return
    scores = {(c.dataset, c.model): c.score for run in runs.values() for c in run.cases}
    assert {(c.dataset, c.model): c.score for c in merged.cases} == scores
    for model in MODELS:
        assert len({case.recipe_hash for case in merged.cases if case.model == model}) <= 1
