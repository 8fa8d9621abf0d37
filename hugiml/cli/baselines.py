"""The subcommands that work with a baseline."""

from pathlib import Path

from hugiml.cli.parser import Commands, add_command


def add_commands(commands: Commands) -> None:
    add = add_command(commands, compare).add_argument
    add("baseline", metavar="BASELINE", type=Path, help="the folder of the run to compare with")
    add("run", metavar="RUN", type=Path, help="the folder of the run to judge")
    add("--markdown", metavar="FILE", type=Path, help="also write a summary for a pull request")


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
