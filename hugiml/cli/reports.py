"""The subcommands that report on stored runs and on tables of scores."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from hugiml.cli.parser import Commands, add_command
from hugiml.errors import InputError, unknown_name

if TYPE_CHECKING:
    from hugiml.results.records import Run


def add_commands(commands: Commands) -> None:
    add = add_command(commands, report).add_argument
    add("folders", metavar="RUN", type=Path, nargs="+", help="a run's folder")
    add("-o", "--output", metavar="DIR", type=Path, help="default: RUN, or a new ./merged-run")
    add("--prefer", choices=["first", "last"], help="the run to take a repeated case from")
    add("--metric", metavar="NAME", help="score the stored predictions anew, fitting nothing")
    add("--control", metavar="MODEL", help="test the rest against it")

    add_command(commands, diff).add_argument("folders", metavar="RUN", type=Path, nargs="+")

    add = add_command(commands, stats).add_argument
    add("file", metavar="SCORES.csv", type=Path, help="with the columns dataset, model and score")
    add("--json", action="store_true", help="print one metric's entry of summary.json")
    add("--score", metavar="COLUMN", default="score", help="the column that holds the scores")
    add("--metric", metavar="NAME", help="use the rows with this value in the metric column")
    add("--better", choices=["higher", "lower"], help="default: higher, except for a loss")
    add("--control", metavar="MODEL", help="test the rest against it")


def report(
    folders: list[Path],
    output: Path | None,
    prefer: str | None,
    metric: str | None,
    control: str | None,
) -> int:
    """Rebuild the report of one run, or of several merged, and export tables and figures."""
    from hugiml.metrics import MetricChoice
    from hugiml.report import write_reports
    from hugiml.report.export import export
    from hugiml.report.terminal import summary_lines
    from hugiml.results.merge import merge
    from hugiml.results.rescoring import rescored
    from hugiml.results.store import save_run
    from hugiml.results.summary import summarise

    runs = _load(folders)
    merging = len(runs) > 1
    run, notes = merge(runs, prefer) if merging else (next(iter(runs.values())), [])
    if metric is not None:
        run = rescored(run, MetricChoice.parse(metric))
    _set_control(run, control)
    output = _report_folder(folders, output)
    output.mkdir(parents=True, exist_ok=True)
    if merging or (metric and output.resolve() != folders[0].resolve()):
        save_run(run, output)
    summary = summarise(run)
    write_reports(run, summary, output)
    export(run, summary, output / "export")
    print(*summary_lines(run, summary), "", *notes, sep="\n")
    print(f"Report: {output / 'report.html'}\nTables and figures: {output / 'export'}")
    return 0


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
    from hugiml.results.records import MetricRecord
    from hugiml.results.summary import summarise

    run = read_scores(file, score, metric)
    if better:
        run.metrics = dict.fromkeys(
            run.metrics, MetricRecord("lower" if better == "lower" else "higher")
        )
    _set_control(run, control)
    summary = summarise(run)
    if json:
        [entry] = summary.metrics.values()
        print(strict_json(entry.as_json()), end="")
    else:
        print(*summary_lines(run, summary), sep="\n")
    return 0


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
    run.settings = replace(run.settings, control=control)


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
