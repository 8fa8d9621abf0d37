"""The `hugiml` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from hugiml.errors import InputError, unknown_name

if TYPE_CHECKING:
    from hugiml.results.records import Run

USAGE_ERROR = 4  # as in pytest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"{self.format_usage()}{self.prog}: error: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    command = arguments.pop("command")
    try:
        return command(**arguments)
    except BrokenPipeError:  # as under `| head`
        return 1
    except (InputError, OSError) as error:
        print(f"hugiml: error: {error}", file=sys.stderr)
        return USAGE_ERROR


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="hugiml",
        description="Set up benchmarks and work with their results. To run them: "
        "pytest benchmarks/ -n dask",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = _add_commands(commands, init, report, compare, diff, stats)

    add = parsers["init"].add_argument
    add("project", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: here")

    add = parsers["report"].add_argument
    add("folders", metavar="RUN", type=Path, nargs="+", help="a run's folder")
    add("-o", "--output", metavar="DIR", type=Path, help="default: RUN, or a new ./merged-run")
    add("--prefer", choices=["first", "last"], help="the run to take a repeated case from")

    add = parsers["compare"].add_argument
    add("baseline", metavar="BASELINE", type=Path, help="the folder of the run to compare with")
    add("run", metavar="RUN", type=Path, help="the folder of the run to judge")
    add("--markdown", metavar="FILE", type=Path, help="also write a summary for a pull request")

    parsers["diff"].add_argument("folders", metavar="RUN", type=Path, nargs="+")

    add = parsers["stats"].add_argument
    add("file", metavar="SCORES.csv", type=Path, help="with the columns dataset, model and score")
    add("--json", action="store_true", help="print one metric's entry of summary.json")
    add("--score", metavar="COLUMN", default="score", help="the column that holds the scores")
    add("--metric", metavar="NAME", help="use the rows with this value in the metric column")
    add("--better", choices=["higher", "lower"], help="default: higher, except for a loss")

    for name in ("report", "stats"):
        parsers[name].add_argument("--control", metavar="MODEL", help="test the rest against it")
    _add_kgpip(commands.add_parser("kgpip", help="Teach KGpip from your own tables and code."))
    return parser


def _add_kgpip(parser: argparse.ArgumentParser) -> None:
    parsers = _add_commands(
        parser.add_subparsers(required=True, metavar="COMMAND"), evaluate, train
    )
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


def _add_commands(commands: Any, *functions: Callable[..., int]) -> dict[str, _Parser]:
    parsers = {}
    for function in functions:
        sub = commands.add_parser(function.__name__, help=function.__doc__)
        sub.description = function.__doc__
        sub.set_defaults(command=function)
        parsers[function.__name__] = sub
    return parsers


def init(project: Path) -> int:
    """Write a ready benchmarks/ folder into a project."""
    folder = project / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    for template in sorted((Path(__file__).parent / "templates").glob("*.py.in")):
        path = folder / template.stem
        try:
            with path.open("xb") as file:
                file.write(template.read_bytes())
        except FileExistsError:
            print(f"kept {path}, which exists")
        else:
            print(f"wrote {path}")
    print("Add your models and tables in conftest.py, then run: pytest benchmarks/ -n dask")
    return 0


def report(
    folders: list[Path], output: Path | None, prefer: str | None, control: str | None
) -> int:
    """Rebuild the report of one run, or of several merged, and export tables and figures."""
    from hugiml.report import write_reports
    from hugiml.report.export import export
    from hugiml.report.terminal import summary_lines
    from hugiml.results.merge import merge
    from hugiml.results.store import save_run
    from hugiml.results.summary import summarise

    runs = _load(folders)
    merging = len(runs) > 1
    run, notes = merge(runs, prefer) if merging else (next(iter(runs.values())), [])
    _set_control(run, control)
    output = _report_folder(folders, output)
    output.mkdir(parents=True, exist_ok=True)
    if merging:
        save_run(run, output)
    summary = summarise(run)
    write_reports(run, summary, output)
    export(run, summary, output / "export")
    print(*summary_lines(run, summary), "", *notes, sep="\n")
    print(f"Report: {output / 'report.html'}\nTables and figures: {output / 'export'}")
    return 0


def compare(baseline: Path, run: Path, markdown: Path | None) -> int:
    """Gate a run against a baseline. Exits with 1 unless it passes."""
    from hugiml.gate import verdict as gate
    from hugiml.report.gate import gate_lines, gate_markdown
    from hugiml.results.store import load_run

    verdict = gate.compare(load_run(baseline), load_run(run), gate.load_thresholds(Path.cwd()))
    print(*gate_lines(verdict), sep="\n")
    if markdown:
        markdown.write_text(gate_markdown(verdict), encoding="utf-8")
    return 0 if verdict.passed else 1


def diff(folders: list[Path]) -> int:
    """Show which scores moved between runs."""
    from hugiml.report.diff import diff_lines

    runs = _load(folders)
    if len(runs) < 2:
        raise InputError("diff needs at least two different runs")
    print(*diff_lines(runs), sep="\n")
    return 0


def stats(
    file: Path,
    json: bool,
    score: str,
    metric: str | None,
    better: str | None,
    control: str | None,
) -> int:
    """Rank and test the models in any table of scores."""
    from hugiml.report.files import strict_json
    from hugiml.report.score_file import read_scores
    from hugiml.report.terminal import summary_lines
    from hugiml.results.summary import summarise

    run = read_scores(file, score, metric)
    if better:
        run.settings["lower_is_better"] = better == "lower"
    _set_control(run, control)
    summary = summarise(run)
    if json:
        [entry] = summary.metrics.values()
        print(strict_json(entry.as_json()), end="")
    else:
        print(*summary_lines(run, summary), sep="\n")
    return 0


def evaluate(tables: list[str], target: str | None, seconds: float, seed: int, output: Path) -> int:
    """Score pipelines on tables, adding to what the output holds. Exits with 1 if a table fails."""
    _require("lightgbm", "xgboost")
    from hugiml.kgpip_training.given_tables import GivenTables
    from hugiml.kgpip_training.journal import evaluate_tables

    return 0 if evaluate_tables(GivenTables(tables, target), output, seconds, seed, _say) else 1


def train(tables: list[str], target: str | None, seed: int, output: Path, **paths: Any) -> int:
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


def _load(folders: list[Path]) -> dict[str, "Run"]:
    from hugiml.results.store import load_run

    distinct = {folder.resolve(): folder for folder in folders}
    return {str(folder): load_run(folder) for folder in distinct.values()}


def _set_control(run: "Run", control: str | None) -> None:
    if control is None:
        return
    from hugiml.results.summary import control_names

    if control not in (names := control_names(run)):
        raise unknown_name("model", control, names)
    run.settings["control"] = control


def _report_folder(inputs: list[Path], output: Path | None) -> Path:
    """A stored run's folder takes no report but its own."""
    sources = {folder.resolve() for folder in inputs}
    if output is None and len(sources) == 1:
        return inputs[0]
    if output is None:
        names = (Path("merged-run" if n == 1 else f"merged-run-{n}") for n in count(1))
        return next(name for name in names if not name.exists())
    if (output / "run.json").exists() and sources != {output.resolve()}:
        raise InputError(f"{output} holds a run already; choose a new folder for --output")
    return output
