"""Time HUGIMLClassifier beside hugiml-core, on one core.

    python -m venv CORE && CORE/bin/pip install hugiml-core==1.1.22
    python benchmarks/speed/classifier.py CORE/bin/python [--sizes 10000x20 ...]

Both packages own the name `hugiml`, so each measurement runs in its own process, on the same
seeded table. Times are CPU seconds; memory is the process's peak, table and imports included.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

SIZES = ["10000x20", "100000x20", "100000x200", "2000x2000", "1000000x20"]
CORE = {"L": 2, "topK": 100, "G": 1e-3, "feature_mode": "original_plus_patterns"}
CORE_MAX_ROWS = 500_000  # at 1,000,000 rows it needs more than 8 GB
TEST_ROWS = 10_000
MEASURES = {"fit s": 1, "batch ms": 1e3, "row ms": 1e3, "peak MB": 1, "AUC": 1}


def table(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Normal columns; the log-odds have linear parts, a curve, a product and two rules."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    log_odds = x[0] - 0.7 * x[1] + 0.4 * x[2] + np.abs(x[3]) + 0.8 * x[4] * x[5] - 1
    log_odds += 1.5 * ((x[6] > 0.5) & (x[7] < 0)) - 1.2 * (x[8] > 1)
    frame = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(columns)], copy=False)
    return frame, (log_odds + rng.logistic(size=rows) > 0).astype(int)


def cpu_seconds(action: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = process_time()
        action()
        times.append(process_time() - started)
    return float(np.median(times))


def measure(size: str, core: bool) -> dict[str, float]:
    from hugiml import HUGIMLClassifier

    rows, columns = map(int, size.split("x"))
    model = HUGIMLClassifier(**CORE) if core else HUGIMLClassifier()
    if not core:
        from hugiml.classifier import warm_up

        warm_up()
    model.fit(*table(300, 10, seed=2))  # first calls load code
    X, y = table(rows, columns, seed=0)
    fit = cpu_seconds(lambda: model.fit(X, y), 3 if rows * columns < 1e6 else 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    X, y = table(TEST_ROWS, columns, seed=1)
    row = X.iloc[:1]
    return {
        "fit s": fit,
        "batch ms": cpu_seconds(lambda: model.predict_proba(X), 3),
        "row ms": cpu_seconds(lambda: model.predict_proba(row), 15),
        "peak MB": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "AUC": roc_auc_score(y, model.predict_proba(X)[:, 1]),
    }


def measure_in(python: str, size: str, *flags: str) -> dict[str, float]:
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    command = [python, __file__, python, "--measure", size, *flags]
    done = subprocess.run(command, env=os.environ | threads, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("core_python", help="the Python of an environment with hugiml-core")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ROWSxCOLUMNS")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    parser.add_argument("--core", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, arguments.core)))
        return
    # Compile first, or the compiler's memory would count in the first peak.
    measure_in(sys.executable, "300x10")
    print(f"{'table':12}{'':10}{'ours':>10}{'core':>10}{'core/ours':>11}")
    for size in arguments.sizes:
        ours = measure_in(sys.executable, size)
        runs_core = int(size.split("x")[0]) <= CORE_MAX_ROWS
        core = measure_in(arguments.core_python, size, "--core") if runs_core else {}
        for name, unit in MEASURES.items():
            theirs = f"{core[name] * unit:10.4g}" if core else f"{'not run':>10}"
            ratio = f"{core[name] / ours[name]:10.1f}×" if core and name != "AUC" else ""
            print(f"{size:12}{name:10}{ours[name] * unit:10.4g}{theirs}{ratio}", flush=True)


if __name__ == "__main__":
    main()
