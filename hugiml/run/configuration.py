"""Where a run's options come from.

The command line wins; then come the run that is resumed, pyproject.toml, and the baseline.
"""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from hugiml.data.roles import Roles
from hugiml.errors import InputError
from hugiml.options import PATHS, Options, OptionValue, as_list, flag
from hugiml.protocol import all_protocols, protocol_for
from hugiml.pyproject import project_table

_TABLES = ("panel", "datasets", "data")
_ROLES = tuple(role.name for role in fields(Roles))
# These can also be said of a table that is not a file of the user's.
_ROLES_OF_ANY_TABLE = ("drop", "keep", "positive", "duplicates")


def project_options(folder: Path) -> Options:
    """Those of `[tool.hugiml]`, whose paths start at the file's own folder."""
    path, table = project_table(folder)
    if path is None:
        return Options()
    values = {key: value for key, value in table.items() if key != "gate"}
    try:
        for key in values:
            if key in PATHS:
                values[key] = os.path.relpath(
                    path.parent / Path(str(values[key])).expanduser(), folder
                )
        return Options.of(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def filled_in(options: Options, defaults: Mapping[str, OptionValue]) -> Options:
    """The options, with those of `defaults` that they neither give nor contradict."""
    given, inherited = options.values(), dict(defaults)
    protocol = protocol_for(Options.of(inherited | given))
    unused = [n for other in all_protocols() if other is not protocol for n in other.own_options]
    if protocol is not protocol_for(Options.of(inherited)):
        unused += ["python", "control", "seed"]
    if given.keys() & _TABLES:
        unused += [name for name in _TABLES if name != "data" or not _picks_files(given, inherited)]
        if "data" in inherited and "data" in unused and not _same_data(given, inherited):
            unused += _ROLES  # they describe another table
    if "scheduler" in given or "workers" in given:
        unused += ["scheduler", "workers"]
    merged = {name: value for name, value in inherited.items() if name not in unused} | given
    return Options.of(merged)


def without_idle_roles(options: Options, given: Options) -> Options:
    """A project may say how its table is read, and still run a panel."""
    if options.data:
        return options
    kept = {*given.values(), *_ROLES_OF_ANY_TABLE}
    return Options.of({n: v for n, v in options.values().items() if n in kept or n not in _ROLES})


def check(options: Options) -> None:
    """Refuse options that contradict each other."""
    given, protocol = options.values(), protocol_for(options)
    if options.workers is not None and options.workers < 1:
        raise InputError(f"--bench-workers must be at least 1, not {options.workers}")
    if options.workers and options.scheduler:
        raise InputError("--bench-workers sizes a local cluster, so drop --bench-scheduler")
    if options.panel and (options.datasets or options.data):
        raise InputError("--bench-datasets and --bench-data replace --bench-panel: give one")
    for role in _ROLES:
        if role in given and role not in _ROLES_OF_ANY_TABLE and not options.data:
            raise InputError(f"{flag(role)} describes a table given with --bench-data")
    for other in all_protocols():
        for name in other.own_options:
            if other is not protocol and name in given:
                hint = f"; choose {protocol.noun}s with --bench-{protocol.noun}s"
                raise InputError(
                    f"{flag(name)} belongs to {other.title}, and {other.how_to_ask}"
                    + (hint if name == f"{other.noun}s" else "")
                )


def _same_data(given: Mapping[str, OptionValue], inherited: Mapping[str, OptionValue]) -> bool:
    return (
        "data" in given
        and Path(str(given["data"])).resolve() == Path(str(inherited["data"])).resolve()
    )


def _picks_files(given: Mapping[str, OptionValue], inherited: Mapping[str, OptionValue]) -> bool:
    """Whether --bench-datasets chooses among the files of an inherited --bench-data."""
    if "datasets" not in given or "data" in given or "data" not in inherited:
        return False
    from hugiml.data.manifest import file_sources

    files = file_sources(str(inherited["data"]), Options.of(inherited).roles)
    return not files.keys().isdisjoint(as_list(str(given["datasets"])))
