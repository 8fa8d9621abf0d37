"""`hugiml init`: set a project up for benchmarks."""

from pathlib import Path

from hugiml.cli.parser import Commands, add_command


def add_commands(commands: Commands) -> None:
    add = add_command(commands, init).add_argument
    add("project", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: here")


def init(project: Path) -> int:
    """Write a ready benchmarks/ folder into a project."""
    folder = project / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    for template in sorted((Path(__file__).parents[1] / "templates").glob("*.py.in")):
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
