"""Join several runs of one protocol into one."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

from hugiml.errors import InputError
from hugiml.results.cases import Key, by_key, score_of, task_mismatch, values_of
from hugiml.results.labels import all_budgets, parse, relabelled
from hugiml.results.records import CaseRecord, ModelRecord, Run

RERUN_OPTIONS = "rerun_options_by_test"  # in a merged run's settings

_BUDGET_OPTION = "--bench-budget="
_MAY_DIFFER = {"runs": "numbers of runs", "seed": "seeds", "memory_bytes": "memory limits (bytes)"}


def merge(runs: dict[str, Run], prefer: str | None = None) -> tuple[Run, list[str]]:
    """The merged run, and notes on how its parts differed. The keys name the runs in messages.

    A case that two runs score differently is refused, unless `prefer` is "first" or "last".
    """
    _require_equal("protocols", {name: run.protocol for name, run in runs.items()})
    if all(run.protocol == "automl" for run in runs.values()):
        return _merge_automl(runs, prefer)
    return _merge(runs, prefer)


def _merge_automl(runs: dict[str, Run], prefer: str | None) -> tuple[Run, list[str]]:
    # A second on four cores is another budget than a second on one.
    _require_equal("numbers of cores", {n: run.settings.get("cores") for n, run in runs.items()})
    _check_splits(runs)
    budgets = all_budgets(runs.values())
    runs = {name: _under(budgets, run) for name, run in runs.items()}
    merged, notes = _merge(runs, prefer)
    controls = filter(None, (run.settings["control"] for run in runs.values()))
    merged.settings["control"] = max(controls, key=lambda c: parse(merged, c)[1], default=None)
    for setting, what in _MAY_DIFFER.items():
        values = sorted({value for run in runs.values() for value in values_of(run, setting)})
        if len(values) > 1:
            merged.settings[setting] = values
            found = _each({name: run.settings.get(setting) for name, run in runs.items()})
            notes.append(f"The merged runs have different {what}: {found}.")
    return merged, notes


def _merge(runs: dict[str, Run], prefer: str | None) -> tuple[Run, list[str]]:
    sources, notes = _choose_cases(runs, prefer)
    used = {name: run for name, run in runs.items() if name in sources.values()} or runs
    indexed = {name: by_key(run) for name, run in used.items()}
    cases = {key: indexed[name][key] for key, name in sources.items()}
    _check_folds(cases, sources)
    parts = list(used.values())
    skipped = {(s["dataset"], s["model"]): s for run in runs.values() for s in run.skipped}
    ran = {*cases, *(("*", model) for _, model in cases)}
    own_options = {
        case.test_id: rerun_options(runs[sources[key]], case) for key, case in cases.items()
    }
    seconds = [run.seconds for run in parts if run.seconds is not None]
    merged = Run(
        protocol=parts[0].protocol,
        started=min(run.started for run in parts),
        seconds=sum(seconds) if len(seconds) == len(parts) else None,
        complete=all(run.complete for run in runs.values()),
        selection=f"{len(runs)} merged runs ({_joined(run.selection for run in parts)})",
        settings={**_shared_settings(parts), RERUN_OPTIONS: own_options},
        engine=_joined(run.engine for run in parts),
        commit=_joined(run.commit for run in parts) or None,
        versions=_versions(parts),
        datasets={
            name: runs[run].datasets[name]
            for (name, _), run in sources.items()
            if name in runs[run].datasets
        },
        models=_models(runs, sources),
        cases=list(cases.values()),
        skipped=[skip for key, skip in skipped.items() if key not in ran],
    )
    return merged, notes


def rerun_options(run: Run, case: CaseRecord) -> list[str]:
    """The options of the run that the case came from."""
    return run.settings.get(RERUN_OPTIONS, {}).get(case.test_id, run.rerun_options)


def _require_equal(what: str, values: dict[str, Any]) -> None:
    if len(set(map(str, values.values()))) > 1:
        raise InputError(f"cannot merge runs with different {what}: {_each(values)}")


def _each(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} has {value}" for name, value in values.items())


def _check_splits(runs: dict[str, Run]) -> None:
    """The seed and the number of runs choose the splits, which one dataset's systems must share."""
    datasets = {name: {case.dataset for case in run.cases} for name, run in runs.items()}
    for pair in combinations(runs, 2):
        if shared := datasets[pair[0]] & datasets[pair[1]]:
            for setting in ("runs", "seed"):
                values = {name: runs[name].settings.get(setting) for name in pair}
                _require_equal(f"{_MAY_DIFFER[setting]} on {min(shared)}", values)


def _under(budgets: dict[str, float], run: Run) -> Run:
    """The run relabelled, with rerun options under which its new test ids exist."""
    renamed = relabelled(run, budgets)
    options = {
        new.test_id: [
            *(o for o in rerun_options(run, old) if not o.startswith(_BUDGET_OPTION)),
            _BUDGET_OPTION + ",".join(budgets),
        ]
        for old, new in zip(run.cases, renamed.cases, strict=True)
    }
    return replace(renamed, settings={**renamed.settings, RERUN_OPTIONS: options})


def _choose_cases(runs: dict[str, Run], prefer: str | None) -> tuple[dict[Key, str], list[str]]:
    sources: dict[Key, str] = {}
    scores: dict[Key, float | None] = {}
    repeats = 0
    for name, run in runs.items():
        for key, case in by_key(run).items():
            repeats += key in sources
            if key not in sources or prefer == "last":
                sources[key], scores[key] = name, score_of(case)
            elif prefer is None and scores[key] != score_of(case):
                raise InputError(
                    f"{key[1]} on {key[0]} scores {scores[key]} in {sources[key]} but "
                    f"{score_of(case)} in {name}. Choose with --prefer first or --prefer last"
                )
    why = "as asked" if prefer else "whose score is the same"
    note = f"Repeated cases: {repeats}. Each is taken from its {prefer or 'first'} run, {why}."
    return sources, [note] if repeats else []


def _check_folds(cases: dict[Key, CaseRecord], sources: dict[Key, str]) -> None:
    firsts: dict[str, Key] = {}
    for key, case in cases.items():
        if score_of(case) is None and not case.folds_hash:  # it failed before it had any folds
            continue
        first = firsts.setdefault(case.dataset, key)
        if sources[first] != sources[key] and (what := task_mismatch(cases[first], case)):
            raise InputError(
                f"cannot merge: {case.dataset} does not have the same {what} in {sources[first]} "
                f"and {sources[key]}, so its scores do not compare"
            )


def _models(runs: dict[str, Run], sources: dict[Key, str]) -> dict[str, ModelRecord]:
    """One name must mean one model. On other tasks it has a counterpart, which is no conflict."""
    firsts: dict[tuple[str, str], str] = {}
    models: dict[str, ModelRecord] = {}
    for (dataset, model), name in sources.items():
        if (record := runs[name].models.get(model)) is None:
            continue
        models.setdefault(model, record)
        known = runs[name].datasets.get(dataset)
        first = firsts.setdefault((model, known.task if known else ""), name)
        if runs[first].models[model] != record:
            raise InputError(
                f"cannot merge: {model} has another estimator, grid or preprocessing in {name} "
                f"than in {first}. Give the two models different names"
            )
    return models


def _shared_settings(runs: list[Run]) -> dict[str, Any]:
    return {
        name: value
        for name, value in runs[0].settings.items()
        if all(run.settings.get(name) == value for run in runs)
    }


def _versions(runs: list[Run]) -> dict[str, dict[str, str]]:
    return {
        side: {
            library: _joined(other.versions.get(side, {}).get(library) for other in runs)
            for run in runs
            for library in run.versions.get(side, {})
        }
        for side in dict.fromkeys(side for run in runs for side in run.versions)
    }


def _joined(texts: Iterable[str | None]) -> str:
    return " / ".join(dict.fromkeys(filter(None, texts)))
