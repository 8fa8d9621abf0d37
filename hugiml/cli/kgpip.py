"""`hugiml kgpip`: teach KGpip from the user's own tables and code."""

import argparse
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from hugiml.cli.parser import Commands, add_command
from hugiml.errors import InputError


def add_commands(commands: Commands) -> None:
    group = commands.add_parser("kgpip", help="Teach KGpip from your own tables and code.")
    subcommands = group.add_subparsers(required=True, metavar="COMMAND")
    parsers = {command.__name__: add_command(subcommands, command) for command in (evaluate, train)}
    tables = "a folder with a manifest.csv, a file, or a dataset's name"

    add = parsers["evaluate"].add_argument
    add("tables", metavar="TABLES", nargs="+", help=tables)
    add("--seconds", type=float, default=20, help="of CPU time for each table; default: 20")

    several = partial(parsers["train"].add_argument, nargs="+", action="extend", default=[])
    several("--evaluations", metavar="FILE", type=Path, help="written by `hugiml kgpip evaluate`")
    several("--runs", metavar="RUN", type=Path, help="the folder of an AutoML run")
    several("--tables", metavar="TABLES", help=f"what those were made on: {tables}")
    several("--scripts", metavar="DIR", type=Path, help="Python scripts and notebooks; never run")
    several("--graphs", metavar="FILE", type=Path, help="in the format of KGpip's authors")

    for name, output in {"evaluate": "evaluations.jsonl", "train": "knowledge.npz"}.items():
        add = parsers[name].add_argument
        add("-o", "--output", metavar="FILE", type=Path, default=output, help=f"default: {output}")
        add("--target", metavar="COLUMN", help="for a file that no manifest lists")
        add("--seed", type=_seed, default=0)


def evaluate(tables: list[str], target: str | None, seconds: float, seed: int, output: Path) -> int:
    """Score pipelines on tables, adding to what the output holds. Exits with 1 if a table fails."""
    _require("lightgbm", "xgboost")
    from hugiml.kgpip_training.given_tables import GivenTables
    from hugiml.kgpip_training.journal import evaluate_tables

    return 0 if evaluate_tables(GivenTables(tables, target), output, seconds, seed, _say) else 1


def train(
    tables: list[str], target: str | None, seed: int, output: Path, **paths: list[Path]
) -> int:
    """Train KGpip on evaluations, AutoML runs, scripts and graphs, in any mix."""
    _require("jax", "optax", "lightgbm", "xgboost")
    from hugiml.kgpip.knowledge import save
    from hugiml.kgpip_training.gathering import gather
    from hugiml.kgpip_training.given_tables import GivenTables
    from hugiml.kgpip_training.training import learn

    if output.suffix != ".npz" or output.is_dir() or not output.parent.is_dir():
        raise InputError(f"--output must name an .npz file in a folder that exists, not {output}")
    knowledge = learn(gather(GivenTables(tables, target), **paths, say=_say), seed)
    save(knowledge, output)
    print(*knowledge.sources, f"Use it with KGpip(knowledge={str(output)!r})", sep="\n")
    return 0


def _require(*modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise InputError(f"this needs {', '.join(missing)}, from the `automl` extra")


def _say(line: str) -> None:
    print(line, flush=True)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2**31 - 1")
    return int(text)
