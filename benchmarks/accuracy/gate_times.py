"""Try the gate's rule on time: it must pass unchanged runs, also under load, and fail slower ones.

python benchmarks/accuracy/gate_times.py [UNCHANGED_RUNS]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hugiml.cli import main as hugiml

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
        expect("three times the work", 1, "slower", run(project, gated, work=3))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
