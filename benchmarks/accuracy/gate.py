"""Try the gate on real runs: it must pass unchanged ones, also under load, and fail worse ones.

    python benchmarks/accuracy/gate.py [UNCHANGED_RUNS]

A change in score is planted by moving the baseline the other way, so that its size is exact.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hugiml.cli import main as hugiml
from hugiml.results.store import load_run, save_run

CONFTEST = """
import os
from sklearn.ensemble import ExtraTreesClassifier
from hugiml import Model

class Trees(ExtraTreesClassifier):
    def fit(self, X, y):
        for _ in range(int(os.environ["WORK"])):
            super().fit(X, y)
        return self

def pytest_hugiml_models():
    return [Model("trees", Trees(50, max_depth=6))]
"""
SPIN = "import time\nend = time.time() + 300\nwhile time.time() < end: pass"


def run(project: Path, *options: str, work: int = 1, busy_processes: int = 0) -> tuple[int, str]:
    load = [subprocess.Popen([sys.executable, "-c", SPIN]) for _ in range(busy_processes)]
    command = [sys.executable, "-m", "pytest", "-n", "dask", "--bench-models=trees", *options]
    environment = os.environ | {"WORK": str(work)}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    for process in load:
        process.kill()
        process.wait()
    return done.returncode, done.stdout


def planted(project: Path, change: float, n_datasets: int) -> str:
    """A baseline from which an unchanged run seems to have moved by `change`."""
    baseline = load_run(project / "baseline")
    for case in baseline.cases[:n_datasets]:
        case.folds[:] = [replace(fold, score=fold.score - change) for fold in case.folds]
    (project / "planted").mkdir(exist_ok=True)
    save_run(baseline, project / "planted")
    return "--bench-baseline=planted"


def main(unchanged_runs: int = 20) -> int:
    wrong = 0

    def expect(name: str, status: int, words: str, outcome: tuple[int, str]) -> None:
        nonlocal wrong
        right = outcome[0] == status and words in outcome[1]
        wrong += not right
        print(f"{name:36} exit {outcome[0]}  {'as it should' if right else outcome[1]}", flush=True)

    with TemporaryDirectory() as folder:
        project, gated = Path(folder), "--bench-baseline=baseline"
        hugiml(["init", folder])
        (project / "benchmarks/conftest.py").write_text(CONFTEST)
        expect("the baseline", 0, "12 passed", run(project, "--bench-dir=baseline"))
        for number in range(unchanged_runs):
            busy = 2 * (os.cpu_count() or 1) if number % 5 == 4 else 0
            outcome = run(project, gated, busy_processes=busy)
            expect(f"unchanged, {busy} busy processes", 0, "13 passed", outcome)
        for name, change, n_datasets, status, words in [
            ("a shift of 1e-6", -1e-6, 12, 0, "13 passed"),
            ("a gain of 0.05", 0.05, 1, 0, "rose by 0.0500"),
            ("a drop of 0.05 on one dataset", -0.05, 1, 1, "fell by 0.0500"),
            ("a drop of 0.01 on all twelve", -0.01, 12, 1, "fell on 12 of 12"),
        ]:
            expect(name, status, words, run(project, planted(project, change, n_datasets)))
        expect("three times the work", 1, "slower", run(project, gated, work=3))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
