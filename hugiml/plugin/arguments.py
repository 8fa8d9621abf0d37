"""The command line: the `--bench-*` options, and `-n dask` with or without pytest-xdist."""

from typing import Any

import pytest

_OPTIONS = {
    "panel": ("NAME", "quick (the default), full, or for nested CV real or synthetic"),
    "datasets": ("NAMES", "datasets instead of a panel; also openml:ID and pmlb:NAME"),
    "data": ("FILE", "your own table instead of a panel, or a folder with a manifest.csv"),
    "target": ("COLUMN", "the column of --bench-data to predict"),
    "task": ("TASK", "binary, multiclass or regression, instead of the inferred task"),
    "group": ("COLUMN", "rows that share its value stay on one side of every split"),
    "time": ("COLUMN", "models are tested on later rows than they saw"),
    "drop": ("COLUMNS", "columns to leave out"),
    "keep": ("COLUMNS", "columns that the leak audit must let through"),
    "models": ("NAMES", "models, or all"),
    "budget": ("TIMES", "run AutoML systems instead, each run within 30s, 30m, 1h or the like"),
    "systems": ("NAMES", "AutoML systems, or all"),
    "runs": ("N", "AutoML runs for each dataset (default: 3)"),
    "python": ("NAME=ENVIRONMENT", "add autogluon or hugiml-core, from its own environment"),
    "control": ("NAME", "what the others are tested against (default: hugiml, or kgpip)"),
    "outer-folds": ("N", "outer folds (default: 5)"),
    "inner-folds": ("N", "inner folds (default: 3)"),
    "repeats": ("N", "repeats of the outer cross-validation (default: 1)"),
    "seed": ("N", "the seed of the splits and of unseeded models (default: 42; AutoML: 123)"),
    "workers": ("N", "size of the local cluster (default: the usable cores)"),
    "scheduler": ("ADDRESS", "address or scheduler file of an existing Dask cluster"),
    "timeout": ("TIME", "a hard limit for one nested-CV case, such as 30s, 5m or 1h"),
    "dir": ("FOLDER", "the run's folder (default: a new one under .bench/)"),
    "baseline": ("FOLDER", "a stored run to gate against"),
}
_ONE_WORD = ("-ndask", "-n=dask", "--numprocesses=dask")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("hugiml", "model comparison (hugiml-bench); lists are comma-separated")
    group.addoption(
        "--dask", action="store_true", help="run the cases on a Dask cluster; the same as -n dask"
    )
    for name, (metavar, text) in _OPTIONS.items():
        kind = int if metavar == "N" else str
        group.addoption(f"--bench-{name}", metavar=metavar, type=kind, help=text)
    group.addoption(
        "--bench-resume",
        action="store_true",
        default=None,
        help="continue the run in --bench-dir, or else the latest",
    )


def given(config: pytest.Config) -> dict[str, Any]:
    names = [name.replace("-", "_") for name in (*_OPTIONS, "resume")]
    values = {name: config.getoption(f"bench_{name}") for name in names}
    return {name: value for name, value in values.items() if value is not None}


def rewrite_n_dask(args: list[str]) -> None:
    """`-n` belongs to xdist, and pytest lets no plugin add a lower-case short option."""
    for position in reversed(range(len(args))):
        if args[position] in _ONE_WORD:
            args[position] = "--dask"
        elif args[position : position + 2] in (["-n", "dask"], ["--numprocesses", "dask"]):
            args[position : position + 2] = ["--dask"]


def let_xdist_parse_dask(parser: pytest.Parser) -> None:
    """pytest parses the arguments once before they can be rewritten, and xdist would refuse."""
    for option in parser.getgroup("xdist").options:
        if "-n" in option.names():
            attributes: Any = option.attrs()
            parse = attributes["type"]
            attributes["type"] = lambda text, parse=parse: 0 if text == "dask" else parse(text)
