"""How well the engine uses its workers.

python benchmarks/speed/engine.py utilisation   sleeping stand-ins on a real scheduler
python benchmarks/speed/engine.py cost          the client's CPU time for a case, through pytest
"""

import argparse
import operator
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from hugiml import cli
from hugiml.execution import clients, versions
from hugiml.execution.cluster import Cluster
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.jobs import Job, Step
from hugiml.execution.sandbox import Setup
from hugiml.run.early_cases import early_cases, starting_order

DATASETS, MODELS, FOLDS = 100, 11, 5
CONFTEST = """
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from hugiml import Dataset, Model
from hugiml.execution import dispatch

# So that each of two workers reports as seldom as one of 64.
dispatch._LARGE_CLUSTER_SLOTS = 2
dispatch._REPORTS_A_SECOND /= 32
STARTED = []


def pytest_hugiml_models():
    return [Model(f"m{n}", GaussianNB(var_smoothing=1 / (n + 1))) for n in range(10)]


def pytest_hugiml_datasets():
    for n in range(20):
        X, y = make_classification(1000, 10, random_state=n)
        yield Dataset.from_frame(pd.DataFrame(X).add_prefix("x").assign(y=y), "y", name=f"t{n}")


def pytest_runtest_call():
    STARTED.append(time.process_time())


def pytest_runtest_logfinish():
    if len(STARTED) == 200:
        Path("seconds").write_text(str((time.process_time() - STARTED[0]) / 200))
"""


def stand_in(table: str, seconds: float, is_early: bool = False) -> Job:
    """With `operator.call` as the table and as the step, a fold is `time.sleep(...)`."""
    steps = [Step(fold, operator.call, (seconds / FOLDS,)) for fold in range(FOLDS)]
    job = Job(table, lambda: operator.call, time.sleep, operator.is_, steps, slice, bool)
    job.cost, job.is_early = seconds, is_early
    return job


def run_all(engine: Dispatcher, jobs: list[Job]) -> None:
    """As pytest does: submit them all, and take each as it finishes."""
    for job in jobs:
        engine.submit(job)
    left = jobs
    while left := [job for job in left if not job.finished.is_set()]:
        engine.wait_for_any(left, bool)
    assert not any(job.failure for job in jobs)


def clocks() -> tuple[float, float, float]:
    """Wall seconds, and the CPU seconds of this process and of all that it started."""
    others = sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children(recursive=True))
    return time.perf_counter(), time.process_time(), others


def utilisation(workers: int, mean_seconds: float) -> None:
    chance = random.Random(0)
    sizes, speeds = ([chance.lognormvariate(0, 0.7) for _ in range(n)] for n in (DATASETS, MODELS))
    scale = mean_seconds / (statistics.fmean(sizes) * statistics.fmean(speeds))
    efforts = {
        (str(table), str(model)): size * speed * scale
        for table, size in enumerate(sizes)
        for model, speed in enumerate(speeds)
    }
    early = early_cases(efforts)
    jobs = [stand_in(case[0], efforts[case], case in early) for case in starting_order(efforts)]
    cluster = Cluster(partial(clients.start_local, workers, True), Setup(), versions.installed())
    engine = Dispatcher(cluster, list)
    try:
        print(engine.capacity().description)
        everywhere = stand_in("start-up", 0)
        everywhere.workers = workers
        run_all(engine, [everywhere])
        before = clocks()
        run_all(engine, jobs)
        wall, cpu, workers_cpu = map(operator.sub, clocks(), before)
    finally:
        engine.close()
    work = efforts.values()
    print(f"{len(jobs):,} cases of {min(work):.1f} to {max(work):.1f} s took {wall:.1f} s")
    print(f"utilisation {sum(work) / (workers * wall):.1%}")
    for who, seconds in ("the client and the scheduler", cpu), ("the workers", workers_cpu):
        print(f"{who} used {1000 * seconds / len(jobs):.1f} ms of CPU for a case")


def cost(mean_seconds: float) -> None:
    """All that a real case costs: pytest's test, its identity, the tasks and its stored folds."""
    with tempfile.TemporaryDirectory() as folder:
        cli.main(["init", folder])
        Path(folder, "benchmarks/conftest.py").write_text(CONFTEST)
        names = [
            ",".join(f"{kind}{n}" for n in range(size)) for kind, size in (("t", 20), ("m", 10))
        ]
        command = [sys.executable, "-m", "pytest", "benchmarks", "-n", "dask", "--bench-workers=2"]
        command += [f"--bench-datasets={names[0]}", f"--bench-models={names[1]}"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = float(Path(folder, "seconds").read_text())
    print(f"a case of five folds costs the client and the scheduler {1000 * seconds:.1f} ms of CPU")
    print(
        f"so one core feeds {mean_seconds / seconds:.0f} workers with cases of {mean_seconds:g} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["utilisation", "cost"])
    parser.add_argument("--workers", type=int, default=64, help="for utilisation")
    parser.add_argument("--mean-seconds", type=float, default=2, help="of a case")
    arguments = parser.parse_args()
    if arguments.measure == "utilisation":
        utilisation(arguments.workers, arguments.mean_seconds)
    else:
        cost(arguments.mean_seconds)
