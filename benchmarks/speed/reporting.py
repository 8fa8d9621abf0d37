"""Time the `hugiml` command, imports included, on made-up inputs and on ten times larger ones.

python benchmarks/speed/reporting.py
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from hugiml.results.records import (
    CaseRecord,
    DatasetRecord,
    Entrant,
    FoldRecord,
    ModelRecord,
    Run,
    Settings,
)
from hugiml.results.store import save_run

GRID = {"depth": [3, 4], "learning_rate": [0.03, 0.1], "n_estimators": [100, 200]}


def made_up_run(datasets: list[str], models: list[str], folds: int = 5) -> Run:
    """A run with every field filled in, in which each model is a little worse than the last."""
    rng = np.random.default_rng(0)
    run = Run(complete=True, selection="made-up scores", options={"panel": "full"})
    run.models = {
        model: {"binary": ModelRecord("Booster()", [GRID], "imputation")} for model in models
    }
    for i, dataset in enumerate(datasets):
        scope = ("real", "synthetic")[i % 2]
        run.datasets[dataset] = DatasetRecord("binary", 500 + i, 10, "", 1, scope, "5 by 3 folds")
        level = rng.uniform(0.7, 0.95)
        for j, model in enumerate(models):
            scores = rng.normal(level - 0.05 * j / len(models), 0.02, folds).round(3).tolist()
            records = [_fold(fold, score, j) for fold, score in enumerate(scores)]
            test_id = f"benchmarks/test_nested_cv.py::test_nested_cv[{dataset}-{model}]"
            run.cases.append(
                CaseRecord(
                    dataset, model, "roc_auc", "ok", records, 2.0, 1, test_id=test_id, candidates=8
                )
            )
    return run


def _fold(fold: int, score: float, model: int) -> FoldRecord:
    term = {"term": "age in [30, 45) and plan = basic", "weight": -0.42, "support": 0.25}
    return FoldRecord(
        fold,
        score=score,
        tune_seconds=0.3 * (model + 1),
        fit_seconds=0.05,
        predict_seconds=0.004,
        inspection_units=10.0 * (model + 1) ** 2,
        parameters={name: values[fold % 2] for name, values in GRID.items()},
        inner_score=score,
        other_scores=dict.fromkeys(["balanced_accuracy", "f1", "average_precision", "brier"], 0.5),
        terms=[term] * 100 if fold == 0 and model < 2 else [],
    )


def made_up_automl_run(datasets: list[str], systems: list[str], budgets: dict[str, float]) -> Run:
    """Tasks of each type in turn. Twice the budget adds 0.01, and each system is a little worse."""
    settings = Settings(123, budgets=budgets, runs=3, cores=1, memory_bytes=2**32)
    run = Run("automl", complete=True, selection="made-up scores", settings=settings)
    run.options = {"budget": ",".join(budgets)}
    for i, dataset in enumerate(datasets):
        task = ("binary", "multiclass", "regression")[i % 3]
        run.datasets[dataset] = DatasetRecord(task, 500 + i, 10, "", 1, splits="3 random splits")
        for (j, system), seconds in product(enumerate(systems), budgets.values()):
            name = Entrant(system, seconds).label(budgets)
            run.entrants[name] = Entrant(system, seconds)
            form = ModelRecord("a search over boosters", [], "the table as it is")
            run.models.setdefault(name, {})[task] = form
            rng = np.random.default_rng([i, j, int(seconds)])
            level = 0.7 + 0.01 * (i % 10) - 0.05 * j / len(systems) + 0.01 * np.log2(seconds)
            scores = rng.normal(level, 0.005, 3).tolist()
            runs = [_automl_run(r, score, seconds / 10**j) for r, score in enumerate(scores)]
            metric = "r2" if task == "regression" else "macro_f1"
            test_id = f"benchmarks/test_automl.py::test_automl[{dataset}-{name}]"
            case = CaseRecord(dataset, name, metric, "ok", runs, 3 * seconds, 1, test_id=test_id)
            run.cases.append(replace(case, budget_seconds=seconds))
    return run


def _automl_run(number: int, score: float, seconds: float) -> FoldRecord:
    pipeline = {
        "steps": ["SimpleImputer", "StandardScaler"],
        "learner": ("LGBMClassifier", "XGBClassifier")[number % 2],
        "hyperparameters": {name: values[number % 2] for name, values in GRID.items()},
    }
    times = {"load_seconds": 0.1, "fit_seconds": 0.98 * seconds, "predict_seconds": 0.02}
    return FoldRecord(number, score=score, pipeline=pipeline, **times)


def names(prefix: str, n: int) -> list[str]:
    return [f"{prefix}-{i}" for i in range(n)]


def shaken(run: Run) -> Run:
    """The run with every score moved a little, so that the gate and the diff have work to do."""
    rng = np.random.default_rng(1)
    cases = [
        replace(case, folds=[replace(f, score=rng.normal(f.score, 0.005)) for f in case.folds])
        for case in run.cases
    ]
    return replace(run, cases=cases)


def cpu_seconds(*arguments: str | Path) -> str:
    start = os.times()
    command = [Path(sys.executable).with_name("hugiml"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.stderr:  # the status cannot tell: a gate that fails exits with 1 too
        sys.exit(done.stderr)
    end = os.times()
    used = end.children_user + end.children_system - start.children_user - start.children_system
    return f"{arguments[0]} {used:.2f}"


def main() -> None:
    print("CPU seconds:", cpu_seconds("--help"))
    for n in (100, 1000):
        with tempfile.TemporaryDirectory() as name:
            scores = np.random.default_rng(0).uniform(size=n * 100)
            cases = product(names("dataset", n), names("model", 100))
            rows = (f"{d},{m},{score:.4f}\n" for (d, m), score in zip(cases, scores, strict=True))
            Path(name, "scores.csv").write_text("dataset,model,score\n" + "".join(rows))
            print(f"100 models, {n} datasets:", cpu_seconds("stats", Path(name, "scores.csv")))
    for n in (12, 120):
        datasets, budgets = names("dataset", n), {"30m": 1800.0, "1h": 3600.0}
        runs = {
            "nested CV, 11 models": made_up_run(datasets, names("model", 11)),
            "AutoML, 5 systems, 2 budgets": made_up_automl_run(datasets, names("s", 5), budgets),
        }
        for label, run in runs.items():
            with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
                save_run(run, Path(old))
                save_run(shaken(run), Path(new))
                commands = [("report", new), ("compare", old, new), ("diff", old, new)]
                print(f"{label}, {n} datasets:", ", ".join(cpu_seconds(*c) for c in commands))


if __name__ == "__main__":
    main()
