"""Join several runs of one protocol into one."""

from collections.abc import Iterable
from typing import Any

from hugiml.errors import InputError
from hugiml.results.cases import Key, budget_of, by_key, mismatch, score_of
from hugiml.results.records import CaseRecord, ModelRecord, Run

RERUN_OPTIONS = "rerun_options_by_test"  # in a merged run's settings


def merge(runs: dict[str, Run], prefer: str | None = None) -> tuple[Run, list[str]]:
    """The merged run, and a note on any repeated cases. The keys name the runs in messages.

    A case that two runs score differently is refused, unless `prefer` is "first" or "last".
    """
    _check_protocol(runs)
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


def _check_protocol(runs: dict[str, Run]) -> None:
    protocols: dict[str, object] = {name: run.protocol for name, run in runs.items()}
    budgets = {name: budget_of(run) for name, run in runs.items()}
    for what, values in [("protocols", protocols), ("time budgets", budgets)]:
        if len(set(values.values())) > 1:
            found = ", ".join(f"{name} has {value}" for name, value in values.items())
            raise InputError(f"cannot merge runs with different {what}: {found}")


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
        if sources[first] != sources[key] and (what := mismatch(cases[first], case)):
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
