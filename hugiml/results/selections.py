"""Options that select the cases of several runs, for a run that was merged or resumed."""

from collections.abc import Sequence
from dataclasses import fields

from hugiml.data.roles import Roles
from hugiml.options import OptionValue
from hugiml.protocol import protocol_of
from hugiml.results.cases import is_superseded
from hugiml.results.records import Run

_TABLES = ("panel", "datasets", "data")
_OF_THE_FILE = ("data", *(role.name for role in fields(Roles)))


def selected_by(run: Run) -> dict[str, list[str]]:
    """The names of its datasets and contestants. In format 1 only its cases tell."""
    cases = [case for case in run.cases if not is_superseded(run, case)]
    return run.selected or {
        "datasets": list(dict.fromkeys(case.dataset for case in cases)),
        "contestants": list(dict.fromkeys(run.entrant(case.model).name for case in cases)),
    }


def joint_selection(runs: Sequence[Run]) -> tuple[dict[str, OptionValue], dict[str, list[str]]]:
    """The `options` and `selected` of a run that holds them all. The last wins where they differ.

    One command takes only one --bench-data, so of several only the last is kept.
    """
    options = {name: value for run in runs for name, value in run.options.items()}
    each = [selected_by(run) for run in runs]
    selected = {
        kind: list(dict.fromkeys(name for names in each for name in names[kind]))
        for kind in ("datasets", "contestants")
    }

    def widest(kind: str) -> Run | None:
        """A run whose own options cover all the others', so that a panel keeps its name."""
        pairs = reversed(list(zip(runs, each, strict=True)))
        return next((run for run, names in pairs if set(names[kind]) == set(selected[kind])), None)

    role = f"{protocol_of(runs[-1]).noun}s"
    options[role] = ",".join(selected["contestants"])
    if run := widest("contestants"):
        options = _without(options, [role]) | _only(run.options, [role])

    options = _without(options, [*_TABLES, *_OF_THE_FILE])
    if run := widest("datasets"):
        return options | _only(run.options, [*_TABLES, *_OF_THE_FILE]), selected
    source = next((run for run in reversed(runs) if "data" in run.options), runs[-1])
    reachable = (
        name
        for run, names in zip(runs, each, strict=True)
        if run.options.get("data") in (None, source.options.get("data"))
        for name in names["datasets"]
    )
    tables = {"datasets": ",".join(dict.fromkeys(reachable))}
    return options | _only(source.options, _OF_THE_FILE) | tables, selected


def _only(options: dict[str, OptionValue], names: Sequence[str]) -> dict[str, OptionValue]:
    return {name: value for name, value in options.items() if name in names}


def _without(options: dict[str, OptionValue], names: Sequence[str]) -> dict[str, OptionValue]:
    return {name: value for name, value in options.items() if name not in names}
