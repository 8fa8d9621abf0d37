"""Time each feature through Python, pytest and the command, on a table and on ten times its rows.

    python benchmarks/speed/features.py [--rows 20000] [--only WORD]

The models cost next to nothing, so the CPU seconds are mostly ours. Python's are of a warm call,
and the others' include their start-up.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from threadpoolctl import threadpool_limits

import hugiml

CONFTEST = """
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from hugiml import Model


def pytest_hugiml_models():
    return [Model("gaussian", GaussianNB()), Model("bernoulli", BernoulliNB())]
"""
ROLES = {"weight": "amount", "group": "customer", "time": "day", "split": "part"}
PYTEST = "pytest benchmarks -q --bench-data t.csv --bench-target y --bench-keep customer"
PYTEST += " --bench-models gaussian,bernoulli"
COMMANDS = {
    "pytest: a run": f"{PYTEST} --bench-dir first",
    "pytest: reuse and gate": f"{PYTEST} --bench-baseline first --bench-reuse first",
    "command: report": "hugiml report first",
    "command: rescore": "hugiml report first --metric accuracy -o rescored",
    "command: accept": "hugiml accept first baseline",
}


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(random.normal(size=(rows, 10)).round(4)).add_prefix("x")
    return frame.assign(
        town=[f"town {number}" for number in random.zipf(1.5, rows) % 50],
        amount=random.lognormal(size=rows).round(2),
        customer=random.integers(rows // 5, size=rows),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1000, size=rows), "D"),
        part=random.choice(["train", "train", "test"], rows),
        y=np.where(frame.x0 + random.normal(size=rows) > 1, "yes", "no"),
    )


def python_features(frame: pd.DataFrame) -> Iterator[tuple[str, Callable[[], object]]]:
    models = [hugiml.Model("gaussian", GaussianNB()), hugiml.Model("bernoulli", BernoulliNB())]
    plain = frame.drop(columns=ROLES.values())
    compare = partial(hugiml.compare, target="y")
    yield "compare", partial(compare, models, plain)
    yield "log loss", partial(compare, models, plain, metric="log_loss")
    yield "repeated rows", partial(compare, models, pd.concat([plain[::2]] * 2, ignore_index=True))
    for role, column in ROLES.items():
        yield role, partial(compare, models, plain.join(frame[column]), **{role: column})
    drawn = hugiml.Model("drawn", GaussianNB(), {"var_smoothing": loguniform(1e-9, 1)})
    for search in ("exact", "race"):
        yield f"random search, {search}", partial(compare, drawn, plain, trials=20, search=search)
    run = compare(models, plain)
    yield "rescore", lambda: run.rescore("f1").results
    yield "predictions", partial(run.predictions, "table", "gaussian")
    yield "refit", partial(run.refit, "table", "gaussian")
    yield "print", partial(str, run)
    yield "save", partial(run.save, "saved")


def run_command(command: str) -> None:
    program, *arguments = command.split()
    path = Path(sys.executable).with_name(program)
    subprocess.run([path, *arguments], check=True, stdout=subprocess.DEVNULL)


def cpu_seconds(call: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    call()
    return sum(os.times()[:4]) - before


def measure(rows: int, only: str) -> dict[str, float]:
    frame = table(rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        run_command("hugiml init")
        Path("benchmarks/conftest.py").write_text(CONFTEST)
        frame.to_csv("t.csv", index=False)
        calls = {f"Python: {name}": call for name, call in python_features(frame)}
        calls |= {name: partial(run_command, command) for name, command in COMMANDS.items()}
        return {name: cpu_seconds(call) for name, call in calls.items() if only in name}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--only", default="", help="the features with this in their name")
    options = parser.parse_args()
    measure(200, "Python")  # which warms up
    sizes = options.rows, 10 * options.rows
    times = pd.DataFrame({rows: measure(rows, options.only) for rows in sizes})
    print(times.assign(growth=times[sizes[1]] / times[sizes[0]]).round(2))
