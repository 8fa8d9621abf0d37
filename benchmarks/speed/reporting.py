"""Time the statistics, the reports and the gate on made-up runs of several sizes.

python benchmarks/speed/reporting.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from hugiml.report import write_reports
from hugiml.report.export import export
from hugiml.report.terminal import summary_lines
from hugiml.results.gate import Thresholds, compare
from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, ModelRecord, Run
from hugiml.results.summary import summarise

GRID = {"depth": [3, 4], "learning_rate": [0.03, 0.1], "n_estimators": [100, 200]}


def made_up_run(datasets: list[str], models: list[str], folds: int = 5) -> Run:
    """A run with every field filled in, in which each model is a little worse than the last."""
    rng = np.random.default_rng(0)
    run = Run(complete=True, selection="made-up scores", rerun_options=["--bench-panel=full"])
    run.models = {model: ModelRecord("Booster()", [GRID], "imputation") for model in models}
    for i, dataset in enumerate(datasets):
        scope = ("real", "synthetic")[i % 2]
        run.datasets[dataset] = DatasetRecord("binary", 500 + i, 10, "", 1, scope, "5 by 3 folds")
        level = rng.uniform(0.7, 0.95)
        for j, model in enumerate(models):
            scores = rng.normal(level - 0.05 * j / len(models), 0.02, folds).round(3).tolist()
            records = [_fold(fold, score, j) for fold, score in enumerate(scores)]
            test_id = f"benchmarks/test_nested_cv.py::test_nested_cv[{dataset}-{model}]"
            run.cases.append(
                CaseRecord(dataset, model, "roc_auc", "ok", records, 2.0, 1, test_id=test_id)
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


def timed(label: str, function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"  {label:<14}{wall:7.2f} s wall {cpu:7.2f} s CPU")
    return result


def main() -> None:
    for n_datasets, n_models, folds in [(12, 5, 5), (100, 11, 5), (1000, 100, 1)]:
        print(f"{n_datasets} datasets, {n_models} models")
        datasets = [f"dataset-{i}" for i in range(n_datasets)]
        run = made_up_run(datasets, [f"model-{j}" for j in range(n_models)], folds)
        summary = timed("statistics", summarise, run)
        timed("terminal", summary_lines, run, summary)
        timed("gate", compare, run, run, Thresholds())
        with tempfile.TemporaryDirectory() as name:
            timed("HTML and JSON", write_reports, run, summary, Path(name))
            timed("export", export, run, summary, Path(name))
            print(f"  report.html   {Path(name, 'report.html').stat().st_size / 1e6:7.2f} MB")
    print("the command (CPU time is not the child's)")
    command = [Path(sys.executable).with_name("hugiml"), "--help"]
    timed("hugiml --help", subprocess.check_output, command)


if __name__ == "__main__":
    main()
