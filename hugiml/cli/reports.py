"""The subcommands that report on stored runs and on tables of scores."""

import gc
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from hugiml.cli.parser import Commands, add_command
from hugiml.errors import InputError

if TYPE_CHECKING:
    from hugiml.metrics.metric import Better
    from hugiml.report.blocks import Section
    from hugiml.results.records import Run
    from hugiml.results.summary import Summary


def add_commands(commands: Commands) -> None:
    add = add_command(commands, report).add_argument
    add("folders", metavar="RUN", type=Path, nargs="+", help="a run's folder")
    add("-o", "--output", metavar="DIR", type=Path, help="default: RUN, or a new ./merged-run")
    add("--prefer", choices=["first", "last"], help="the run to take a repeated case from")
    add("--metric", metavar="NAME", help="score the stored predictions anew, fitting nothing")
    add(
        "--against",
        metavar="NAME",
        help="place the models among published results: tabarena, published, or a newer file",
    )
    add("--curves", metavar="DATASET", nargs="+", help="draw ROC and the like for these, or all")
    _add_test_options(add)

    add_command(commands, diff).add_argument("folders", metavar="RUN", type=Path, nargs="+")

    add = add_command(commands, stats).add_argument
    add("file", metavar="SCORES.csv", type=Path, help="a row for each score, or for each dataset")
    add("--json", action="store_true", help="print the deciding entry of summary.json")
    add("-o", "--output", metavar="DIR", type=Path, help="also write the report and the exports")
    add("--dataset", metavar="COLUMN", help="the column that names the datasets")
    add("--model", metavar="COLUMN", help="the column that names the models")
    add("--score", metavar="COLUMN", help="the column that holds the scores")
    add("--metric", metavar="NAME", help="the rows to use, by their metric column; or all")
    add("--better", choices=["higher", "lower"], help="needed where the metric is not known")
    add("--folds", metavar="K", type=int, help="one dataset's rows are from K-fold validation")
    _add_test_options(add)


def _add_test_options(add: Callable[..., object]) -> None:
    add("--control", metavar="MODEL", help="test only the rest against it, not all pairs")
    add("--rope", metavar="X", help="the largest difference that does not matter: 0.005, or 2%%")
    add("-v", "--verbose", action="store_true", help="print every pair, measure and part as well")


def report(
    folders: list[Path],
    output: Path | None,
    prefer: str | None,
    metric: str | None,
    against: str | None,
    curves: list[str] | None,
    control: str | None,
    rope: str | None,
    verbose: bool,
) -> int:
    """Rebuild the report of one run, or of several merged, and export tables and figures."""
    from hugiml.metrics import MetricChoice
    from hugiml.report.curves import asked_curves
    from hugiml.report.terminal import screen_lines
    from hugiml.results.merge import merge
    from hugiml.results.placement import place
    from hugiml.results.references import reference_named
    from hugiml.results.rescoring import rescored
    from hugiml.results.store import save_run

    runs = _load(folders)
    merging = len(runs) > 1
    run, notes = merge(runs, prefer) if merging else (next(iter(runs.values())), [])
    if metric is not None:
        _refuse_own_metrics(metric, run)
        run = rescored(run, MetricChoice.parse(metric))
    run, summary = _summarised(run, control, rope)
    if against is not None:
        summary = replace(summary, placement=place(run, reference_named(against)))
    sections, hints = asked_curves(run, curves)
    output = _report_folder(folders, output)
    output.mkdir(parents=True, exist_ok=True)
    if merging or (metric and output.resolve() != folders[0].resolve()):
        save_run(run, output)
    written = _write(run, summary, output, sections)
    print(*screen_lines(run, summary, verbose), "", *notes, *hints, written, sep="\n")
    return 0


def _refuse_own_metrics(choice: str, run: "Run") -> None:
    """The run knows such a name, so to call it unknown would puzzle."""
    from hugiml.metrics import known_metric

    for name in (part.rpartition("=")[2].strip() for part in choice.split(",")):
        if name in run.metrics and known_metric(name) is None:
            raise InputError(
                f"a run does not store the code of your metric {name}. Leave it out to keep its "
                "scores, or in Python give the Metric to hugiml.load_run(RUN).rescore"
            )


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
    output: Path | None,
    dataset: str | None,
    model: str | None,
    score: str | None,
    metric: str | None,
    better: "Better | None",
    folds: int | None,
    control: str | None,
    rope: str | None,
    verbose: bool,
) -> int:
    """Rank and test the models in any table of scores."""
    from hugiml.report.files import strict_json
    from hugiml.report.score_file import read_scores
    from hugiml.report.score_layout import Headings
    from hugiml.report.terminal import screen_lines, screen_width, wrap_each

    gc.disable()  # it would walk a large table's records again and again, and they hold no cycles
    try:
        run, notes = read_scores(file, Headings(dataset, model, score), metric, better, folds)
        run, summary = _summarised(run, control, rope)
    finally:
        gc.enable()
    lines = wrap_each(notes, width=screen_width())
    if output:
        _report_folder([], output).mkdir(parents=True, exist_ok=True)
        lines.append(_write(run, summary, output, []))
    if json and summary.deciding:
        print(strict_json(summary.deciding.as_json()), end="")
        sys.stderr.writelines(f"{line}\n" for line in lines)
    else:
        print(*screen_lines(run, summary, verbose), *lines, sep="\n")
    return 0


def _write(run: "Run", summary: "Summary", folder: Path, curves: "list[Section]") -> str:
    """Write the report and the exports, and say where they are."""
    from hugiml.report import write_reports
    from hugiml.report.export import export

    write_reports(run, summary, folder, curves)
    export(run, summary, folder / "export", curves)
    return f"Report: {folder / 'report.html'}\nTables and figures: {folder / 'export'}"


def _load(folders: list[Path]) -> dict[str, "Run"]:
    from hugiml.results.store import read_run

    distinct = {folder.resolve(): folder for folder in folders}
    return {str(folder): read_run(folder) for folder in distinct.values()}


def _summarised(run: "Run", control: str | None, rope: str | None) -> "tuple[Run, Summary]":
    from hugiml.results.summary import summarise, with_control
    from hugiml.stats.rope import Rope

    run = with_control(run, control)
    return run, summarise(run, None if rope is None else Rope.parse(rope))


def _report_folder(inputs: list[Path], output: Path | None) -> Path:
    """A stored run's folder takes no report but its own."""
    from hugiml.results.folders import holds_report, holds_run, require_empty

    sources = {folder.resolve() for folder in inputs}
    if output is None and len(sources) == 1:
        return inputs[0]
    if output is None:
        names = (Path("merged-run" if n == 1 else f"merged-run-{n}") for n in count(1))
        return next(name for name in names if not name.exists())
    if sources == {output.resolve()}:
        return output
    if holds_run(output):
        raise InputError(f"{output} holds a run already; choose a new folder for --output")
    if not holds_report(output):
        require_empty(output)
    return output
