import numpy as np
import pytest

from hugiml.results.records import CaseRecord, DatasetRecord, Entrant, FoldRecord, Run, Settings


@pytest.fixture
def run_of():
    """Build a run from {model: each dataset's score or scores}. None fails a case; ... omits it."""

    def case(dataset, model, score, fields):
        fields = {"metric": "roc_auc", "data_hash": dataset, "folds_hash": "f", **fields}
        if score is None:
            return CaseRecord(dataset, model, status="error", error="Boom: bad\ntrace", **fields)
        folds = [FoldRecord(n, score=float(s)) for n, s in enumerate(np.atleast_1d(score))]
        return CaseRecord(dataset, model, status="ok", folds=folds, **fields)

    def build(scores, rows=100, **fields):
        cases = [
            case(f"d{i}", model, score, fields)
            for model, row in scores.items()
            for i, score in enumerate(row)
            if score is not ...
        ]
        datasets = {case.dataset: DatasetRecord("binary", rows, 5, "", 1) for case in cases}
        return Run(complete=True, cases=cases, datasets=datasets)

    return build


@pytest.fixture
def automl_of():
    """Build an AutoML run from {name: for each dataset, each run's score or how it failed}."""

    def case(dataset, name, results, seconds, spent):
        runs = [
            FoldRecord(r, result, note=f"run {r} failed")
            if isinstance(result, str)
            else FoldRecord(r, score=result, load_seconds=0.5, fit_seconds=spent * seconds)
            for r, result in enumerate(results)
        ]
        status = next((run.status for run in runs if run.status != "ok"), "ok")
        fields = {"test_id": f"t[{dataset}-{name}]", "budget_seconds": seconds}
        return CaseRecord(dataset, name, "macro_f1", status, runs, 3 * spent * seconds, **fields)

    def entrant(name, budgets):
        system, _, label = name.rpartition("@")
        if label in budgets:
            return Entrant(system, budgets[label])
        return Entrant(name, min(budgets.values()))

    def build(scores, budgets=None, spent=1.0, rows=100, **settings):
        budgets = budgets or {"30m": 1800.0}
        shortest = min(budgets.values())
        cases = [
            case(f"d{i}", name, results, budgets.get(name.partition("@")[2], shortest), spent)
            for name, rows in scores.items()
            for i, results in enumerate(rows)
            if results is not ...
        ]
        defaults = {"runs": 3, "seed": 123, "cores": 1, "memory_bytes": 2**32, "control": None}
        return Run(
            "automl",
            complete=True,
            settings=Settings(budgets=budgets, **defaults | settings),
            entrants={name: entrant(name, budgets) for name in scores},
            options={"panel": "full", "budget": ",".join(budgets)},
            datasets={case.dataset: DatasetRecord("binary", rows, 5, "", 1) for case in cases},
            cases=cases,
        )

    return build
