"""What a resumed run takes from its earlier sessions, and the changes that it refuses."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NoReturn

from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.metrics import MetricChoice, canonical_name
from hugiml.options import Options, OptionValue, flag
from hugiml.protocol import protocol_for, protocol_of
from hugiml.results import checkpoints
from hugiml.results.records import Run, Settings
from hugiml.results.store import DamagedRun, read_run

_FIXED = ("outer_folds", "inner_folds", "repeats", "seed", "trials", "search", "runs", "cores")
_PATHS = ("data", "baseline")

Conflicts = dict[str, tuple[object, object]]  # by option: what it was, and what it is


def earlier_run(folder: Path) -> Run | None:
    """None for a new run, or one whose files the checkpoints will rebuild."""
    if not (folder / "run.json").exists():
        return None
    try:
        return read_run(folder)
    except DamagedRun:
        if any(folder.glob(f"{checkpoints.FOLDER}/*.json")):
            return None
        raise


def remember(folder: Path, run: Run, reuse: str | None) -> None:
    """Keep a copy of its options with absolute paths, which a committed run.json must not have."""
    values = _options_and_gate(run)
    paths = {n: str(Path(str(values[n])).expanduser().absolute()) for n in _PATHS if n in values}
    if reuse:
        paths["reuse"] = str(Path(reuse).expanduser().absolute())
    checkpoints.remember(folder, "options", values | paths)


def remembered(folder: Path, run: Run | None) -> dict[str, OptionValue]:
    """The stored run's selection and gate. The copy helps where it is resumed from elsewhere."""
    copy = checkpoints.recall(folder, "options")
    if "reuse" in copy and not Path(copy["reuse"], "run.json").exists():
        del copy["reuse"]  # which only saved time
    if run is None:
        return copy
    values = _options_and_gate(run) | ({"reuse": copy["reuse"]} if "reuse" in copy else {})
    for name in _PATHS:
        if name in values and name in copy and not Path(str(values[name])).expanduser().exists():
            values[name] = copy[name]
    return values


def check_settings(
    folder: Path, earlier: Run | None, options: Options, metrics: MetricChoice
) -> None:
    """Refuse settings under which the stored cases would not compare with the new ones."""
    protocol, before = protocol_for(options), Options.of(remembered(folder, earlier))
    old_protocol = protocol_of(earlier) if earlier else protocol_for(before)
    if protocol is not old_protocol:
        raise InputError(
            f"{folder} holds a run of {old_protocol.title}: start this one in another --bench-dir"
        )
    if earlier and any(case.tuned_by for case in earlier.cases):
        raise InputError(
            f"{folder} holds a rescored run, whose scores a resume would replace: resume the run "
            "that it was made from, and rescore that again"
        )
    old_settings = earlier.settings if earlier else protocol.settings(before)
    conflicts = _other_settings(old_settings, protocol.settings(options))
    if earlier:
        conflicts |= _other_metric(earlier, metrics)
    if conflicts:
        _refuse(folder, conflicts)


def check_tables(folder: Path, earlier: Run, options: Options, tables: Iterable[Dataset]) -> None:
    """Refuse options that give a finished case's table another meaning.

    A table that changed while its options did not was edited, and its cases are fitted again.
    """
    before = Options.of(remembered(folder, earlier))
    old, new = vars(before.roles), vars(options.roles)
    conflicts: Conflicts = {name: (old[name], new[name]) for name in old if old[name] != new[name]}
    paths = [Path(o.data).expanduser().resolve() if o.data else None for o in (before, options)]
    if paths[0] != paths[1]:
        conflicts["data"] = before.data, options.data
    finished = {case.dataset for case in earlier.cases if case.status == "ok"}
    for table in (table for table in tables if table.name in finished):
        record = earlier.datasets[table.name]
        if conflicts and (record.fingerprint != table.fingerprint or "duplicates" in conflicts):
            _refuse(folder, conflicts)
        is_same = record.fingerprint == table.fingerprint
        if is_same and record.positive_class not in (None, str(table.positive_class)):
            _refuse(folder, {"positive": (record.positive_class, table.positive_class)})


def _options_and_gate(run: Run) -> dict[str, OptionValue]:
    return run.options | ({"baseline": run.baseline} if run.baseline else {})


def _other_settings(old: Settings, new: Settings) -> Conflicts:
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in _FIXED}
    conflicts = {name: pair for name, pair in pairs.items() if pair[0] not in (None, pair[1])}
    if list(old.budgets.items()) != list(new.budgets.items()):
        conflicts["budget"] = tuple(old.budgets), tuple(new.budgets)
    return conflicts


def _other_metric(earlier: Run, metrics: MetricChoice) -> Conflicts:
    for case in earlier.cases:
        chosen = metrics.by_task.get(earlier.datasets[case.dataset].task)
        if chosen and canonical_name(chosen.name) != canonical_name(case.metric):
            return {"metric": (case.metric, chosen.name)}
    return {}


def _refuse(folder: Path, conflicts: Mapping[str, tuple[object, object]]) -> NoReturn:
    told = (
        f"{flag(n)} was {_told(old)} and is {_told(new)}" for n, (old, new) in conflicts.items()
    )
    raise InputError(
        f"cannot resume {folder} with other settings: {'; '.join(told)}. Leave those options "
        "out, or start a run in another --bench-dir"
    )


def _told(value: object) -> str:
    if value is None or value == ():
        return "not given"
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
