"""What a resumed run owes its earlier sessions: their options, and every finished case."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from hugiml.errors import InputError
from hugiml.metrics import MetricChoice
from hugiml.options import Options, OptionValue, as_list, flag
from hugiml.protocol import protocol_for, protocol_of
from hugiml.results import checkpoints
from hugiml.results.records import CaseRecord, Run, Settings
from hugiml.results.store import DamagedRun, load_run

_FIXED = ("outer_folds", "inner_folds", "repeats", "seed", "trials", "search", "runs", "cores")


def earlier_run(folder: Path) -> Run | None:
    """None for a new run, or one whose files the checkpoints will rebuild."""
    try:
        return load_run(folder) if (folder / "run.json").exists() else None
    except DamagedRun:
        if checkpoints.recall(folder, "options") or any(
            folder.glob(f"{checkpoints.FOLDER}/*.json")
        ):
            return None
        raise


def remember(folder: Path, options: Options) -> None:
    """With absolute paths, which run.json must not hold, since it may be committed."""
    values = options.defining() | ({"baseline": options.baseline} if options.baseline else {})
    paths = {n: str(Path(str(values[n])).absolute()) for n in ("data", "baseline") if n in values}
    checkpoints.remember(folder, "options", values | paths)


def remembered(folder: Path, run: Run | None) -> dict[str, OptionValue]:
    """The stored run's selection and gate. Its checkpoints help where it is run from elsewhere."""
    backup = checkpoints.recall(folder, "options")
    if run is None:
        return backup
    values = run.options | ({"baseline": run.baseline} if run.baseline else {})
    for name in ("data", "baseline"):
        if name in values and name in backup and not Path(str(values[name])).expanduser().exists():
            values[name] = backup[name]
    return values


def check_continues(
    folder: Path, earlier: Run | None, options: Options, metrics: MetricChoice
) -> None:
    """Refuse settings under which the stored cases would not compare with the new ones."""
    if earlier is None and not checkpoints.recall(folder, "options"):
        return
    before = Options.of(remembered(folder, earlier))
    protocol, old_protocol = (
        protocol_for(options),
        protocol_of(earlier) if earlier else protocol_for(before),
    )
    if protocol is not old_protocol:
        raise InputError(f"{folder} holds a run of the other protocol")
    conflicts = _other_settings(
        earlier.settings if earlier else protocol.settings(before), protocol.settings(options)
    )
    for case in earlier.cases if earlier else ():
        assert earlier is not None
        chosen = metrics.by_task.get(earlier.datasets[case.dataset].task)
        if chosen and chosen.name != case.metric:
            conflicts["metric"] = (case.metric, chosen.name)
    finished = earlier is None or any(case.status == "ok" for case in earlier.cases)
    if (
        finished
        and before.data
        and options.data
        and Path(before.data).resolve() == Path(options.data).resolve()
    ):
        old, new = vars(before.roles), vars(options.roles)
        conflicts |= {n: (old[n], new[n]) for n in old if old[n] != new[n] and n != "keep"}
    if conflicts:
        told = "; ".join(
            f"{flag(n)} was {_told(old)} and is {_told(new)}" for n, (old, new) in conflicts.items()
        )
        raise InputError(
            f"cannot resume {folder} with other settings: {told}. Leave those options out, or "
            "start a run in another --bench-dir"
        )


def with_earlier_cases(
    run: Run, earlier: Run | None, changed: Collection[str] = ()
) -> tuple[Run, list[str]]:
    """The run with the earlier cases that it did not redo, and notes on them.

    Those of a model or a table that has since changed stay under another name, so that they never
    share a row with the new ones. `changed` names models known to have changed by other evidence.
    """
    if earlier is None:
        return run, []
    run = replace(
        run,
        started=earlier.started,
        seconds=(run.seconds or 0) + (earlier.seconds or 0),
        metrics=earlier.metrics | run.metrics,
        datasets=dict(run.datasets),
        entrants=earlier.entrants | run.entrants,
        models={label: dict(forms) for label, forms in run.models.items()},
        options_by_test={},
        folders=(*run.folders, *earlier.folders),
    )
    redone = {(case.dataset, case.model) for case in run.cases}
    recipes: dict[tuple[str, str, str], set[str]] = {}
    for case in run.cases:
        key = case.model, run.datasets[case.dataset].task, case.metric
        recipes.setdefault(key, set()).add(case.recipe_hash)
    kept: dict[tuple[str, str], CaseRecord] = {}
    renamed: dict[str, str] = {}
    for case in earlier.cases:
        if (case.dataset, _current_label(earlier, case.model)) in redone:
            continue
        record, dataset, model = earlier.datasets[case.dataset], case.dataset, case.model
        if dataset in run.datasets and run.datasets[dataset].fingerprint != case.data_hash:
            dataset = renamed[dataset] = f"{dataset}@{case.data_hash[:6]}"
        now = recipes.get((model, record.task, case.metric), {case.recipe_hash})
        if model in changed or case.recipe_hash not in now:
            model = renamed.get(model) or _label_for_earlier(run, earlier, model)
            renamed[case.model] = model
        run.datasets.setdefault(dataset, record)
        run.models[model] = earlier.models.get(case.model, {}) | run.models.get(model, {})
        if (options := earlier.options_of(case)) != run.options:
            run.options_by_test[case.test_id] = options
        kept[dataset, model] = replace(case, dataset=dataset, model=model)
    if not kept:
        return run, []
    run.cases = [*kept.values(), *run.cases]
    run.versions = _versions(earlier, run)
    run.options = _covering(run, earlier)
    run.skipped = [
        *(
            s
            for s in earlier.skipped
            if s not in run.skipped and (s["dataset"], s["model"]) not in redone
        ),
        *run.skipped,
    ]
    notes = [
        f"Earlier cases that stay as they were, unchecked against today's code: {len(kept):,}."
    ]
    notes += [
        f"{old} has changed, so its earlier cases are now {new}." for old, new in renamed.items()
    ]
    return run, notes


def _other_settings(old: Settings, new: Settings) -> dict[str, tuple[object, object]]:
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in _FIXED}
    found = {name: pair for name, pair in pairs.items() if pair[0] not in (None, pair[1])}
    if list(old.budgets.items()) != list(new.budgets.items()):
        found["budget"] = (tuple(old.budgets), tuple(new.budgets))
    return found


def _told(value: object) -> str:
    return (
        ",".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    ) or "not given"


def _current_label(earlier: Run, label: str) -> str:
    """A case that was set aside is replaced, like any other, once it has been redone."""
    return replace(earlier.entrant(label), superseded=0).label(earlier.settings.budgets)


def _label_for_earlier(run: Run, earlier: Run, label: str) -> str:
    newest = max((entrant.superseded for entrant in earlier.entrants.values()), default=0)
    entrant = replace(earlier.entrant(label), superseded=newest + 1)
    run.entrants[new_label := entrant.label(run.settings.budgets)] = entrant
    return new_label


def _versions(earlier: Run, run: Run) -> dict[str, dict[str, str]]:
    """Both versions of a library that has changed, since cases of both are in the run."""
    merged = {}
    for side in earlier.versions | run.versions:
        old, new = earlier.versions.get(side, {}), run.versions.get(side, {})
        both = {n: [*old.get(n, "").split(" / "), new.get(n, "")] for n in old | new}
        merged[side] = {n: " / ".join(dict.fromkeys(filter(None, v))) for n, v in both.items()}
    return merged


def _covering(run: Run, earlier: Run) -> dict[str, OptionValue]:
    """Options that select the earlier cases too, for the next resume and for use as a baseline."""
    new, old = run.options, earlier.options
    options, role = dict(new), f"{protocol_of(run).noun}s"
    if new.get(role) != old.get(role):
        names = [
            run.entrant(case.model).name
            for case in run.cases
            if case.test_id == "" or not run.entrant(case.model).variant
        ]
        options[role] = ",".join(dict.fromkeys([*as_list(str(old.get(role, ""))), *names]))
        if "all" in (new.get(role), old.get(role)):
            options[role] = "all"
    tables = ("panel", "datasets", "data")
    if any(new.get(name) != old.get(name) for name in tables) and not (
        "data" in new and "data" in old and new["data"] != old["data"]
    ):
        names = [name for name in {case.dataset: None for case in run.cases} if "@" not in name]
        options = (old if "data" in old else {}) | options | {"datasets": ",".join(names)}
        options.pop("panel", None)
    return options
