"""When a stored fold is reused, and the reason that is given when it is not."""

import json
import runpy
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.preprocessing import StandardScaler

from hugiml import Dataset, Model
from hugiml.errors import InputError
from hugiml.execution.in_process import InProcessEngine
from hugiml.execution.sandbox import Setup
from hugiml.results.checkpoints import FOLDER, Checkpoints
from hugiml.results.records import CaseRecord, DatasetRecord, ModelRecord, Run
from hugiml.run import identity
from hugiml.run.folder import claim_folder
from hugiml.run.history import with_earlier_cases
from hugiml.run.nested_cv import NestedCVRules
from hugiml.run.options import Options
from hugiml.run.runner import Runner

SOURCE = """
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X * {scale})
"""


def session(folder, flip=0.3, seed=0, outer=2, grid=(0.1, 1), transformer=None, scale=1, **fixed):
    X, y = make_classification(40, 4, flip_y=flip, random_state=seed)
    dataset = Dataset.from_frame(pd.DataFrame(X).add_prefix("x").assign(y=y), "y", name="table")
    (folder / "mine.py").write_text(SOURCE.format(scale=scale))
    estimator = runpy.run_path(str(folder / "mine.py"))["Mine"](**fixed)
    engine = InProcessEngine(Setup(), list, {})
    rules = NestedCVRules(Options(outer_folds=outer, inner_folds=2), engine.capacity())
    runner = Runner(Run(), folder, engine, rules)
    case = runner.start(dataset, Model("mine", estimator, {"var_smoothing": grid}), transformer)
    runner.wait(case, print)
    return runner.record(case, "", ""), runner.reuse_lines()


def test_an_unchanged_case_is_read_back_whole(tmp_path):
    first, _ = session(tmp_path)
    assert first.case_seconds is not None
    assert session(tmp_path) == (first, ["Resumed with 2 stored folds."])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, "data"),
        ({"outer": 3}, "folds"),
        ({"grid": (0.1, 2)}, "grid"),
        ({"transformer": StandardScaler()}, "preprocessing"),
        ({"scale": 2}, "code"),
        ({"priors": [0.4, 0.6]}, "estimator"),
        ({}, "libraries"),
    ],
)
def test_a_changed_case_runs_again_and_says_why(tmp_path, monkeypatch, change, reason):
    session(tmp_path)
    if reason == "libraries":
        monkeypatch.setattr(identity, "own_source", lambda *_: "newer")
    record, (reused, why) = session(tmp_path, **change)
    assert (record.status, reused) == ("ok", "Resumed with 0 stored folds.")
    assert why.startswith("table × mine ran again: changed ")
    assert reason in why
    assert "data" not in why or reason == "data"


@pytest.mark.parametrize("content", ["", "[]", "\0\0\0", '{"format_version": 1, "ca'])
def test_a_damaged_fold_is_fitted_again_alone(tmp_path, content):
    first, _ = session(tmp_path)
    next(tmp_path.glob(f"{FOLDER}/*-1.json")).write_text(content)
    again, (reused, _) = session(tmp_path)
    assert (again.folds[0], again.score) == (first.folds[0], first.score)
    assert (reused, again.case_seconds) == ("Resumed with 1 stored folds.", None)


def test_folds_of_a_later_format_are_refused(tmp_path):
    (tmp_path / FOLDER).mkdir()
    (tmp_path / FOLDER / "case-0.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        Checkpoints(tmp_path)


def test_a_folder_that_holds_a_run_needs_resume(tmp_path):
    session(tmp_path)
    with pytest.raises(InputError, match="--bench-resume"):
        claim_folder(tmp_path, resume=False)
    claim_folder(tmp_path, resume=True).release()


def run_of(*cases):
    return Run(
        settings={"outer_folds": 5, "inner_folds": 3, "repeats": 1, "seed": 42},
        versions={"client": {"numpy": "2"}},
        datasets={d: DatasetRecord("binary", 9, 9, data, 1) for d, _, data, _ in cases},
        models={model: ModelRecord("", [], "") for _, model, _, _ in cases},
        cases=[
            CaseRecord(d, m, "", "ok", data_hash=data, recipe_hash=r) for d, m, data, r in cases
        ],
    )


@pytest.mark.parametrize(
    ("now", "kept"),
    [
        (run_of(("A", "x", "a", "x")), ["Ay", "Bx", "By"]),
        (run_of(("A", "x", "a", "edited")), ["Ay", "By"]),
        (run_of(("A", "x", "edited", "x")), ["Bx", "By"]),
        (replace(run_of(("A", "x", "a", "x")), versions={"client": {"numpy": "3"}}), []),
    ],
)
def test_an_unselected_case_stays_unless_it_is_out_of_date(now, kept):
    earlier = run_of(*((d, m, d.lower(), m) for d in "AB" for m in "xy"))
    assert [c.dataset + c.model for c in with_earlier_cases(now, earlier).cases] == [*kept, "Ax"]
