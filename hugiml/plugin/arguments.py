"""The command line: the `--bench-*` options, and `-n dask` with or without pytest-xdist."""

from pathlib import Path

import pytest

from hugiml.errors import nearest
from hugiml.options import flag, option_fields

_PREFIX = "--bench-"
_ONE_WORD = ("-ndask", "-n=dask", "--numprocesses=dask")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("hugiml", "model comparison (hugiml-bench); lists are comma-separated")
    group.addoption(
        "--dask", action="store_true", help="run the cases on a Dask cluster; the same as -n dask"
    )
    for name, option in option_fields().items():
        metavar, text = option.metadata["metavar"], option.metadata["help"].replace("%", "%%")
        if metavar:
            group.addoption(
                flag(name), metavar=metavar, type=int if metavar == "N" else str, help=text
            )
        else:
            group.addoption(flag(name), action="store_true", default=None, help=text)


def given(config: pytest.Config) -> dict[str, object]:
    values = {name: config.getoption(f"bench_{name}") for name in option_fields()}
    return {name: value for name, value in values.items() if value is not None}


def named_paths(config: pytest.Config) -> set[Path]:
    """The files and folders to collect. Without arguments: the testpaths or the current folder."""
    here = config.invocation_params.dir
    return {(here / word.partition("::")[0]).resolve() for word in config.args}


def rewrite_n_dask(args: list[str]) -> None:
    """`-n` belongs to xdist, and pytest lets no plugin add a lower-case short option."""
    for position in reversed(range(len(args))):
        if args[position] in _ONE_WORD:
            args[position] = "--dask"
        elif args[position : position + 2] in (["-n", "dask"], ["--numprocesses", "dask"]):
            args[position : position + 2] = ["--dask"]


def refuse_mistyped(args: list[str], parser: pytest.Parser) -> None:
    """pytest would refuse these too, but without saying what was meant."""
    if not any(word.startswith(_PREFIX) for word in args) or {"-h", "--help"} & set(args):
        return
    for word in parser.parse_known_and_unknown_args(args)[1]:
        if word.startswith(_PREFIX):
            name = word.partition("=")[0].removeprefix(_PREFIX)
            known = (flag(option).removeprefix(_PREFIX) for option in option_fields())
            near = " or ".join(_PREFIX + option for option in nearest(name, known))
            hint = f"Did you mean {near}?" if near else "pytest --help lists them."
            raise pytest.UsageError(f"unknown option {_PREFIX}{name}. {hint}")
        if word == "-n":
            raise pytest.UsageError("write -n dask, and give its size with --bench-workers")


def let_xdist_parse_dask(parser: pytest.Parser) -> None:
    """pytest parses the arguments once before they can be rewritten, and xdist would refuse."""
    for option in parser.getgroup("xdist").options:
        if "-n" in option.names():
            attributes: dict = option.attrs()
            parse = attributes["type"]
            attributes["type"] = lambda text, parse=parse: 0 if text == "dask" else parse(text)
