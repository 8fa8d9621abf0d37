"""`hugiml init`: set a project up for benchmarks."""

from pathlib import Path

from hugiml.cli.parser import Commands, add_command
from hugiml.cli.project_files import TEMPLATES, write_new


def add_commands(commands: Commands) -> None:
    add = add_command(commands, init).add_argument
    add("project", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: here")
    add("--ci", choices=["github"], help="also write a workflow that gates pull requests")


def init(project: Path, ci: str | None) -> int:
    """Write a ready benchmarks/ folder into a project."""
    for template in sorted(TEMPLATES.glob("*.py.in")):
        write_new(project / "benchmarks" / template.stem, template.read_bytes())
    if ci is None:
        print("Add your models and tables in conftest.py, then run: pytest benchmarks/ -n dask")
        return 0
    from hugiml.cli.github import set_up_github

    set_up_github(project)
    print(
        "Add your models and tables in conftest.py. Then make the baseline, and commit it all:",
        "  python -m pytest benchmarks/ -n dask --bench-dir .bench/first",
        "  hugiml accept .bench/first benchmarks/baseline",
        sep="\n",
    )
    return 0
