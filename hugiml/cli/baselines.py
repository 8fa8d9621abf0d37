"""The subcommands that work with a baseline."""

from pathlib import Path

from hugiml.cli.parser import Commands, add_command
from hugiml.errors import InputError


def add_commands(commands: Commands) -> None:
    add = add_command(commands, compare).add_argument
    add("baseline", metavar="BASELINE", type=Path, help="the folder of the run to compare with")
    add("run", metavar="RUN", type=Path, help="the folder of the run to judge")
    add("--markdown", metavar="FILE", type=Path, help="also write a summary for a pull request")

    add = add_command(commands, accept).add_argument
    add("run", metavar="RUN", type=Path, help="the folder of a finished run")
    add("baseline", metavar="BASELINE", type=Path, help="a new folder, or the baseline to replace")
    add("--drop-missing", action="store_true", help="stop gating the cases that the run lacks")


def accept(run: Path, baseline: Path, drop_missing: bool) -> int:
    """Make a run the baseline."""
    from hugiml.results.baseline import accept_run
    from hugiml.words import count

    accepted = accept_run(run, baseline, drop_missing)
    print(f"{baseline} now holds {count(len(accepted.cases), 'case')}. Commit it.")
    return 0


def compare(baseline: Path, run: Path, markdown: Path | None) -> int:
    """Gate a run against a baseline. Exits with 1 unless it passes."""
    from hugiml.gate import verdict as gate
    from hugiml.report.gate import gate_lines, gate_markdown, is_gate_markdown
    from hugiml.results.store import read_run

    if markdown and markdown.is_file():
        text = markdown.read_text(encoding="utf-8", errors="replace")
        if text.strip() and not is_gate_markdown(text):
            raise InputError(
                f"{markdown} holds something other than a gate's summary: name a new file"
            )
    verdict = gate.compare(read_run(baseline), read_run(run), gate.load_thresholds(Path.cwd()))
    print(*gate_lines(verdict), sep="\n")
    if markdown:
        markdown.write_text(gate_markdown(verdict), encoding="utf-8")
    return 0 if verdict.passed else 1
