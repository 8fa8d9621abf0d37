"""Time pytest's own share of a run, on a folder of tables and on one ten times as large.

python benchmarks/speed/commands.py [--tables 10]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

CONFTEST = """
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from hugiml import Model


def pytest_hugiml_models():
    return [Model("gaussian", GaussianNB()), Model("bernoulli", BernoulliNB())]
"""
PYTEST = "pytest benchmarks -q --bench-data ."
NESTED = f"{PYTEST} --bench-models gaussian,bernoulli --bench-outer-folds 2"
AUTOML = f"{PYTEST} --bench-budget 1m --bench-systems constant --bench-runs 1"
COMMANDS = {
    "hugiml --help": "hugiml --help",
    "collection": f"{NESTED} --collect-only",
    "nested CV": f"{NESTED} --bench-dir nested",
    "its resume": f"{NESTED} --bench-dir nested --bench-resume",
    "reused and gated": f"{NESTED} --bench-dir gated --bench-reuse nested --bench-baseline nested",
    "AutoML": f"{AUTOML} --bench-dir automl",
    "its resume ": f"{AUTOML} --bench-dir automl --bench-resume",
}


def run(command: str, folder: Path) -> float:
    """Wall seconds."""
    program, *arguments = command.split()
    started = os.times().elapsed
    path = Path(sys.executable).with_name(program)
    subprocess.run([path, *arguments], cwd=folder, check=True, capture_output=True)
    return os.times().elapsed - started


def measure(tables: int) -> dict[str, float]:
    generator = np.random.default_rng(tables)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("hugiml init", folder)
        (folder / "benchmarks/conftest.py").write_text(CONFTEST)
        files = [f"t{number}.csv" for number in range(tables)]
        for file in files:
            frame = pd.DataFrame(generator.normal(size=(1000, 20)).round(4)).add_prefix("x")
            frame["y"] = frame.x0 + generator.normal(size=1000) > 0
            frame.to_csv(folder / file, index=False)
        pd.DataFrame({"file": files, "target": "y"}).to_csv(folder / "manifest.csv", index=False)
        return {step: run(command, folder) for step, command in COMMANDS.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=10)
    small = parser.parse_args().tables
    print(pd.DataFrame({f"{n} tables": measure(n) for n in (small, 10 * small)}).round(2))
