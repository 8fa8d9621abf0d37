"""kill -9 a run at random moments and resume it: python benchmarks/accuracy/kill_points.py [N]

A run is killed and resumed until all its folds are stored, and then the next run begins. A kill
comes during start-up, between any two folds, or while the run's files are written.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from hugiml.results.store import read_run

CASES = ["--bench-panel=quick", "--bench-models=logistic-regression"]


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
    folds = ((case, fold) for case in read_run(folder).cases for fold in case.folds)
    return sorted((c.dataset, c.model, f.fold, f.score, repr(f.parameters)) for c, f in folds)


def session(folder: Path, kill_after: tuple[int, float] | None = None) -> bool:
    """Whether it was killed. `kill_after` is a number of stored folds, and then of seconds."""
    before, process = stored(folder), start(folder)
    if kill_after:
        folds, seconds = kill_after
        while len(stored(folder)) < folds and process.poll() is None:
            time.sleep(0.02)
        time.sleep(seconds)
        process.kill()
    assert process.wait() in (0, -signal.SIGKILL), "the run failed"
    deadline = time.monotonic() + 20
    while is_alive(folder):
        assert time.monotonic() < deadline, "a process outlived the run"
        time.sleep(0.1)
    assert stored(folder).items() >= before.items(), "a finished fold was lost or redone"
    return process.returncode != 0


def main(root: Path, wanted: int) -> None:
    session(root / "undisturbed")
    expected = scores(root / "undisturbed")
    chance, kills, runs = random.Random(0), 0, 0
    while kills < wanted:
        folder, runs = root / str(runs), runs + 1
        while kills < wanted and (done := len(stored(folder))) < len(expected):
            if chance.random() < 0.3:
                point = 0, chance.uniform(0, 3)
            else:
                point = min(done + chance.randint(1, 25), len(expected)), chance.uniform(0, 0.4)
            kills += session(folder, point)
            print(f"run {runs}, kill {kills}: {done} folds before, {len(stored(folder))} after")
        session(folder)
        assert scores(folder) == expected, "the scores differ"
    print(f"{kills} kills over {runs} runs: each has the undisturbed run's {len(expected)} scores")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20)
