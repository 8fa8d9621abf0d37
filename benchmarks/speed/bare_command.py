"""Wall times of `pytest benchmarks/ -n dask`. Run it on a quiet machine.

python benchmarks/speed/bare_command.py start     seconds until the first fit, a median of three
python benchmarks/speed/bare_command.py whole     the whole command, and where its time goes
python benchmarks/speed/bare_command.py scaling   two workers against one

`--beside CHECKOUT PYTHON` measures another checkout too, in its own environment. Other options go
to pytest. An untimed run on one small table comes first, which compiles what is not compiled yet.
"""

import argparse
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

TIMINGS = "checkpoints/*-timing.json"  # a case's is stored as it ends


class Checkout(NamedTuple):
    folder: Path
    python: Path

    def launch(self, run: str, options: list[str]) -> subprocess.Popen:
        command = [self.python.with_name("pytest"), "benchmarks/", "-n", "dask", *options]
        command += [f"--bench-dir={run}", "-p", "no:cacheprovider"]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)


class Timeline(NamedTuple):
    """Seconds from the command's start."""

    first_fit: float
    last_fit: float
    end: float
    results: pd.DataFrame | None


def timeline(checkout: Checkout, options: list[str], to_the_end: bool = True) -> Timeline:
    with tempfile.TemporaryDirectory() as run:
        started = time.time()
        process = checkout.launch(run, options)
        if not to_the_end:
            while process.poll() is None and not any(Path(run).glob(TIMINGS)):
                time.sleep(0.2)
            process.send_signal(signal.SIGINT)
        if process.wait() and to_the_end:
            sys.exit(f"the command failed in {checkout.folder}")
        ended = time.time()
        cases = [
            (file.stat().st_mtime, json.loads(file.read_text())["timing"]["case_seconds"])
            for file in Path(run).glob(TIMINGS)
        ]
        results = pd.read_csv(Path(run, "results.csv")) if to_the_end else None
    first, last = min(end - seconds for end, seconds in cases), max(end for end, _ in cases)
    return Timeline(first - started, last - started, ended - started, results)


def start(checkouts: list[Checkout], options: list[str]) -> list[float]:
    rounds = [[timeline(one, options, False).first_fit for one in checkouts] for _ in range(3)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    for checkout, seconds in zip(checkouts, medians, strict=True):
        print(f"{checkout.folder}: the first fit starts after {seconds:.2f} s")
    return medians


def whole(checkouts: list[Checkout], options: list[str]) -> list[float]:
    timelines = [timeline(checkout, options) for checkout in checkouts]
    for checkout, (first, last, end, results) in zip(checkouts, timelines, strict=True):
        print(f"{checkout.folder}: {end:.1f} s, of which {first:.1f} before the first fit", end="")
        print(f" and {end - last:.1f} after the last")
        print(results.groupby("model").agg({"cpu_seconds": "sum", "score": "mean"}).to_string())
    return [one.end for one in timelines]


def scaling(checkouts: list[Checkout], options: list[str]) -> list[float]:
    gains = []
    for checkout in checkouts:
        one, two = (timeline(checkout, [f"--bench-workers={n}", *options]) for n in (1, 2))
        gains.append((one.last_fit - one.first_fit) / (two.last_fit - two.first_fit))
        print(
            f"{checkout.folder}: from the first fit to the last, two workers give {gains[-1]:.2f}×"
        )
    return gains


if __name__ == "__main__":
    measures = {"start": start, "whole": whole, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("measures", choices=measures, nargs="+")
    parser.add_argument("--beside", nargs=2, type=Path, metavar=("CHECKOUT", "PYTHON"))
    arguments, for_pytest = parser.parse_known_args()
    checkouts = [Checkout(Path(__file__).parents[2], Path(sys.executable))]
    checkouts += [Checkout(*arguments.beside)] if arguments.beside else []
    for checkout in checkouts:
        timeline(checkout, ["--bench-datasets=SpectorGrade", "--bench-outer-folds=2"])
    for name in arguments.measures:
        ours, *theirs = measures[name](checkouts, for_pytest)
        if theirs:
            print(f"{name}: this checkout's figure is {ours / theirs[0]:.2f} of the other's")
