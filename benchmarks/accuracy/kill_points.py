"""kill -9 a run at random moments and resume it: python benchmarks/accuracy/kill_points.py [N]

A run is killed and resumed until it completes, and then the next run begins.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from hugiml.results.store import load_run

CASES = ["--bench-panel=quick", "--bench-models=logistic-regression,lightgbm"]


def start(folder: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "pytest", "benchmarks", "-n", "dask", *CASES]
    return subprocess.Popen(
        [*command, f"--bench-dir={folder}", "--bench-resume"],
        env=os.environ | {"KILL_POINTS_FOLDER": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def is_alive(folder: Path) -> bool:
    environments = (p.info["environ"] or {} for p in psutil.process_iter(["environ"]))
    return any(one.get("KILL_POINTS_FOLDER") == str(folder) for one in environments)


def stored(folder: Path) -> dict[str, int]:
    return {f.name: f.stat().st_mtime_ns for f in folder.glob("checkpoints/*-[0-9].json")}


def scores(folder: Path) -> list[tuple[object, ...]]:
    folds = ((case, fold) for case in load_run(folder).cases for fold in case.folds)
    return sorted((c.dataset, c.model, f.fold, f.score, repr(f.parameters)) for c, f in folds)


def session(folder: Path, seconds: float | None) -> bool:
    """Whether it had to be killed."""
    before, process = stored(folder), start(folder)
    try:
        assert process.wait(seconds) == 0, "the run failed"
    except subprocess.TimeoutExpired:
        process.kill()
    killed, deadline = process.wait() != 0, time.monotonic() + 10
    while is_alive(folder):
        assert time.monotonic() < deadline, "a process outlived the run"
        time.sleep(0.1)
    assert stored(folder).items() >= before.items(), "a finished fold was lost or redone"
    return killed


def main(root: Path, wanted: int) -> None:
    started = time.monotonic()
    session(root / "undisturbed", None)
    length, expected = time.monotonic() - started, scores(root / "undisturbed")
    chance, kills, runs = random.Random(0), 0, 0
    while kills < wanted:
        folder, runs = root / str(runs), runs + 1
        while session(
            folder, moment := chance.uniform(0, 0.7 * length) if kills < wanted else None
        ):
            kills += 1
            print(f"run {runs}: killed after {moment:.1f} s, {len(stored(folder))} folds stored")
        assert scores(folder) == expected, "the scores differ"
    print(f"{kills} kills over {runs} runs: each has the undisturbed run's {len(expected)} scores")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20)
