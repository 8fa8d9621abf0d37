"""How often the gate fails an AutoML run that did not change, and one that did.

python benchmarks/accuracy/automl_gate.py [--flaml SCORES.npy]

The scores are simulated. With --flaml they are also drawn from identical runs of FLAML, which
take two minutes and are kept in that file.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import datasets, metrics
from sklearn.model_selection import train_test_split

from hugiml.gate.verdict import Thresholds, compare
from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, Run, Settings

RUNS, REPEATS, BUDGET, ROWS = 3, 5, 1.0, 5000
rng = np.random.default_rng(0)


def flaml_scores() -> np.ndarray:
    """Macro F1 of shape (tables, runs, repeats). The repeats differ only by the clock."""
    from flaml import AutoML

    loaders = [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer]
    tables = [load(return_X_y=True) for load in loaders] + [
        datasets.make_classification(rows, n_informative=6, n_classes=classes, random_state=0)
        for rows, classes in [(300, 2), (500, 4), (1500, 2), (4000, 3)]
    ]
    scores = np.empty((len(tables), RUNS, REPEATS))
    for repeat, table, run in product(range(REPEATS), range(len(tables)), range(RUNS)):
        X, X_test, y, y_test = train_test_split(*tables[table], random_state=123 + run)
        system = AutoML(metric="macro_f1", time_budget=BUDGET, seed=123 + run, n_jobs=1, verbose=0)
        system.fit(X, y, task="classification")
        predicted = system.predict(X_test)
        scores[table, run, repeat] = metrics.f1_score(y_test, predicted, average="macro")
    return scores


def simulated(n: int, noise: float, stable: float = 0.0, runs: int = RUNS) -> np.ndarray:
    """Two identical runs' scores, of shape (2, datasets, runs).

    A run's change has a standard deviation between a tenth of `noise` and all of it, by dataset,
    and heavy tails. With the chance `stable` the search ends where it did before.
    """
    size = np.exp(rng.uniform(np.log(0.1), 0, (n, 1)))
    splits = 0.8 + 0.03 * size * rng.normal(size=(n, runs))
    errors = noise / 2 * size * rng.standard_t(4, (2, n, runs))
    errors[1] = np.where(rng.random((n, runs)) < stable, *errors)
    return splits + errors


def jumping(n: int) -> np.ndarray:
    """Two identical runs' scores, where one search in twenty misses a find that is worth 0.08."""
    return simulated(n, 0) - 0.08 * (rng.random((2, n, RUNS)) < 0.05)


def resampled(scores: np.ndarray) -> np.ndarray:
    """Two different repeats of each of FLAML's runs."""
    return np.moveaxis(rng.permuted(scores, axis=2)[..., :2], 2, 0)


def as_run(scores: np.ndarray, fit_seconds: float) -> Run:
    run = Run("automl", complete=True, settings=Settings(budgets={"1s": BUDGET}))
    for i, row in enumerate(scores.tolist()):
        runs = [FoldRecord(r, score=score, fit_seconds=fit_seconds) for r, score in enumerate(row)]
        run.datasets[f"d{i}"] = DatasetRecord("binary", ROWS, 10, "", 1, test_rows=ROWS / 4)
        run.cases.append(CaseRecord(f"d{i}", "s", "macro_f1", "ok", runs, budget_seconds=BUDGET))
    return run


def failure_rate(draw, fit_seconds: float, drop: float, share: float, trials: int) -> float:
    """The drop hits that share of the datasets, at least one, and varies by 30% between runs."""
    failed = 0
    for _ in range(trials):
        before, after = draw()
        hit = rng.permutation(len(after))[: max(1, round(share * len(after)))]
        after[hit] -= drop * rng.normal(1, 0.3, after[hit].shape)
        runs = (as_run(scores, fit_seconds) for scores in (before, after))
        failed += not compare(*runs, Thresholds()).passed
    return failed / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flaml", type=Path, metavar="SCORES.npy")
    parser.add_argument("--trials", type=int, default=250, help="for each drop; 4 times for none")
    options = parser.parse_args()
    systems = {
        "noisy, 4 datasets": (lambda: simulated(4, 0.03), BUDGET),
        "noisy, 12 datasets": (lambda: simulated(12, 0.03), BUDGET),
        "noisy, 60 datasets": (lambda: simulated(60, 0.03), BUDGET),
        "noisy in half its runs, 12 datasets": (lambda: simulated(12, 0.04, 0.5), BUDGET),
        "jumping, 12 datasets": (lambda: jumping(12), BUDGET),
        "noisy, one run, 12 datasets": (lambda: simulated(12, 0.03, runs=1), BUDGET),
        "unseeded and quick, 12 datasets": (lambda: simulated(12, 0.03), BUDGET / 10),
        "deterministic, 12 datasets": (lambda: simulated(12, 0), BUDGET / 10),
    }
    if options.flaml:
        if not options.flaml.exists():
            with options.flaml.open("wb") as file:
                np.save(file, flaml_scores())
        scores = np.load(options.flaml)
        systems[f"FLAML, {len(scores)} tables"] = (lambda: resampled(scores), BUDGET)
    drops = [(0.03, 0), (0.05, 0), (0.1, 0), (0.01, 0.75), (0.02, 0.75)]
    headings = (f"{drop} on {f'{share:.0%}' if share else 'one'}" for drop, share in drops)
    print("system", "unchanged", *headings, sep=" | ")
    for name, system in systems.items():
        false_alarms = failure_rate(*system, 0, 0, 4 * options.trials)
        power = (f"{failure_rate(*system, *drop, options.trials):.0%}" for drop in drops)
        print(name, f"{false_alarms:.1%}", *power, sep=" | ")


if __name__ == "__main__":
    main()
