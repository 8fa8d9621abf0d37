"""The `hugiml` command. Each subcommand imports what it needs, so that `--help` is instant."""

import sys
from collections.abc import Sequence

from hugiml import __version__
from hugiml.cli import baselines, kgpip, project, reports
from hugiml.cli.parser import USAGE_ERROR, Parser
from hugiml.errors import InputError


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


def _parser() -> Parser:
    parser = Parser(
        prog="hugiml",
        description="Set up benchmarks and work with their results. To run them: "
        "pytest benchmarks/ -n dask",
    )
    parser.add_argument("--version", action="version", version=f"hugiml-bench {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (project, reports, baselines, kgpip):
        module.add_commands(commands)
    return parser
