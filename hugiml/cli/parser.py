"""The argument parser, in which a subcommand is a function."""

import argparse
from collections.abc import Callable
from typing import NoReturn, TypeAlias

USAGE_ERROR = 4  # as in pytest

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"{self.format_usage()}{self.prog}: error: {message}\n")


def add_command(commands: Commands, function: Callable[..., int]) -> Parser:
    """Add a subcommand that has the name and docstring of the function, and calls it."""
    parser = commands.add_parser(
        function.__name__, help=function.__doc__, description=function.__doc__
    )
    parser.set_defaults(command=function)
    return parser
