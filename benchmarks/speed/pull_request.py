"""The gate on commits to a small library, installed editable and from a wheel, with their times.

    python benchmarks/speed/pull_request.py

The job is the one that `hugiml init --ci github` writes. The library goes into an environment of
its own, which sees the packages of this one.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "shrunk"
version = "1.0"
"""
LIBRARY = """
from sklearn.linear_model import LogisticRegression
from shrunk.columns import useful

class Shrunk(LogisticRegression):
    def fit(self, X, y):
        return super().fit(useful(X), y)

    def decision_function(self, X):
        return super().decision_function(useful(X))
"""
CONFTEST = """
from shrunk import Shrunk
from hugiml import Model

def pytest_hugiml_models():
    return [Model("shrunk", Shrunk(max_iter=1000), {"C": [0.1, 1]})]
"""
SELECTION = (
    "--bench-datasets=IrisVersicolor,Grunfeld_HighInvest,BreastCancerOriginal,ANES96_Vote",
    "--bench-models=shrunk,lightgbm,xgboost,random-forest,logistic-regression",
)
FIRST = "def useful(X):\n    return X\n"
# Each is made to the first commit: its file, its text, and the exit status that it deserves.
COMMITS = {
    "README only": ("README.md", "Shrunk\n", 0),
    "harmless": ("src/shrunk/columns.py", "def useful(X):\n    return X[:, :]\n", 0),
    "harmful": ("src/shrunk/columns.py", "def useful(X):\n    return X[:, :1]\n", 1),
}
BASELINE = "benchmarks/baseline"


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder, environment = folder / "repository", folder / "environment"
        venv.create(environment)
        self.python = str(environment / "bin/python")
        [site] = environment.glob("lib/*/site-packages")
        ours = sysconfig.get_path("purelib")
        (site / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
        self.write("pyproject.toml", PYPROJECT)
        self.write("src/shrunk/__init__.py", LIBRARY)
        self.write("src/shrunk/columns.py", FIRST)
        self.write("benchmarks/conftest.py", CONFTEST)
        self.call("git", "init")
        self.hugiml("init", "--ci", "github")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def call(self, *command: str, status: int = 0) -> str:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode != status:
            sys.exit(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def hugiml(self, *arguments: str) -> None:
        self.call(str(Path(sys.executable).with_name("hugiml")), *arguments)

    def commit(self, message: str) -> None:
        self.call("git", "add", "--all")
        self.call("git", "-c", "user.name=x", "-c", "user.email=x@invalid", "commit", "-m", message)

    def install(self, *how: str) -> None:
        if uv := shutil.which("uv"):
            self.call(uv, "pip", "install", "--python", self.python, "--reinstall", *how)
        else:
            self.call(sys.executable, "-m", "pip", "--python", self.python, "install", *how)

    def bench(self, title: str, *options: str, status: int = 0) -> None:
        started, cpu = perf_counter(), cpu_seconds()
        printed = self.call(self.python, "-m", "pytest", "benchmarks/", *options, status=status)
        counts = re.search(r"\d+ refitted, \d+ reused", " ".join(printed.split()))
        times = f"{perf_counter() - started:.1f} s", f"{cpu_seconds() - cpu:.1f} CPU s"
        print(
            title, "fails" if status else "passes", counts[0] if counts else "", *times, sep=" | "
        )


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    """Without Dask, so that all the CPU time is that of one process."""
    sys.stdout.reconfigure(line_buffering=True)
    with TemporaryDirectory() as folder:
        repository, reuse = Repository(Path(folder)), []
        for name, how in {"editable": ["-e", "."], "wheel": ["."]}.items():
            repository.install(*how)
            repository.bench(f"{name}: baseline", *SELECTION, f"--bench-dir=.bench/{name}", *reuse)
            repository.hugiml("accept", f".bench/{name}", BASELINE)
            repository.commit("Make the baseline")
            reuse = [f"--bench-reuse={BASELINE}"]
            for title, (file, text, status) in COMMITS.items():
                repository.write(file, text)
                repository.commit(title)
                repository.install(*how)
                gated = f"--bench-baseline={BASELINE}"
                repository.bench(f"{name}: {title}", gated, *reuse, status=status)
                repository.call("git", "reset", "--hard", "HEAD~")


if __name__ == "__main__":
    main()
