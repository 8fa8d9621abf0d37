"""How well the engine uses its workers. Run it from the checkout, on a quiet machine.

python benchmarks/speed/engine.py utilisation   sleeping stand-ins on a real scheduler
python benchmarks/speed/engine.py scaling       two workers against one, on the quick panel
python benchmarks/speed/engine.py start         seconds until the first case starts
"""

import argparse
import json
import operator
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from hugiml.execution import clients, versions
from hugiml.execution.cluster import Cluster
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.jobs import Job, Step
from hugiml.execution.sandbox import Setup

DATASETS, MODELS, FOLDS = 100, 11, 5


def stand_in(table: str, seconds: float) -> Job:
    """With `operator.call` as the table and as the step, a fold is `time.sleep(...)`."""
    steps = [Step(fold, operator.call, (seconds / FOLDS,)) for fold in range(FOLDS)]
    return Job(
        table, lambda: operator.call, time.sleep, operator.is_, steps, slice, bool, cost=seconds
    )


def utilisation(workers: int, mean_seconds: float) -> None:
    chance = random.Random(0)
    sizes, speeds = ([chance.lognormvariate(0, 0.7) for _ in range(n)] for n in (DATASETS, MODELS))
    scale = mean_seconds / (statistics.fmean(sizes) * statistics.fmean(speeds))
    jobs = [stand_in(str(n), a * b * scale) for n, a in enumerate(sizes) for b in speeds]
    cluster = Cluster(partial(clients.start_local, workers), Setup(), versions.installed())
    engine = Dispatcher(cluster, list)

    def run(batch: list[Job]) -> float:
        started = time.perf_counter()
        for job in batch:
            engine.submit(job)
        for job in batch:  # in order, as pytest does
            engine.wait(job, bool)
            assert job.failure is None, job.failure
        return time.perf_counter() - started

    try:
        print(engine.capacity().description)
        run([stand_in("start-up", 1) for _ in range(workers)])
        wall = run(jobs)
    finally:
        engine.close()
    work = [job.cost for job in jobs]
    print(f"{len(jobs):,} cases of {min(work):.1f} to {max(work):.1f} s took {wall:.1f} s")
    print(f"utilisation {sum(work) / (workers * wall):.1%}")


def timeline(*options: str) -> tuple[float, float, float]:
    """Seconds from the command's start to: its first case's start, its last fold, its end."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "benchmarks", "-n", "dask", *options]
        started = time.time()
        subprocess.run([*command, f"--bench-dir={folder}"], check=True, stdout=subprocess.DEVNULL)
        ended = time.time()
        # A case's timing is stored as it ends.
        cases = [
            (file.stat().st_mtime, json.loads(file.read_text())["timing"]["case_seconds"])
            for file in Path(folder).glob("checkpoints/*-timing.json")
        ]
    first = min(end - seconds for end, seconds in cases)
    return first - started, max(end for end, _ in cases) - started, ended - started


def scaling(options: list[str]) -> None:
    spans = []
    for workers in (1, 2):
        first, last, _ = timeline(f"--bench-workers={workers}", *options)
        spans.append(last - first)
        print(f"--bench-workers={workers}: {spans[-1]:.1f} s from the first case to the last")
    print(f"two workers give {spans[0] / spans[1]:.2f}× of one")


def start(options: list[str]) -> None:
    first, last, end = timeline(*options)
    print(f"the first case starts after {first:.1f} s, and the last ends after {last:.1f} s")
    print(f"the report and the shutdown take {end - last:.1f} s more")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("measure", choices=["utilisation", "scaling", "start"])
    parser.add_argument("--workers", type=int, default=64, help="for utilisation")
    parser.add_argument("--mean-seconds", type=float, default=10, help="of a stand-in case")
    arguments, for_pytest = parser.parse_known_args()
    if arguments.measure == "utilisation":
        utilisation(arguments.workers, arguments.mean_seconds)
    else:
        {"scaling": scaling, "start": start}[arguments.measure](for_pytest)
