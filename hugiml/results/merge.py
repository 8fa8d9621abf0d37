"""Join several runs of one protocol into one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

from hugiml.errors import InputError
from hugiml.results.cases import (
    Key,
    by_key,
    score_of,
    scoring_mismatch,
    task_mismatch,
    values_of,
)
from hugiml.results.labels import all_budgets, budget_of, relabelled
from hugiml.results.records import CaseRecord, ModelRecord, Run, Settings
from hugiml.results.selections import joint_selection

_MAY_DIFFER = {"runs": "numbers of runs", "seed": "seeds", "memory_bytes": "memory limits (bytes)"}


def merge(runs: dict[str, Run], prefer: str | None = None) -> tuple[Run, list[str]]:
    """The merged run, and notes on how its parts differed. The keys name the runs in messages.

    A case that two runs score differently is refused, unless `prefer` is "first" or "last".
    """
    _require_equal("protocols", {name: run.protocol for name, run in runs.items()})
    # A second on four cores is another budget than a second on one.
    _require_equal("numbers of cores", {name: run.settings.cores for name, run in runs.items()})
    _check_splits(runs)
    budgets = all_budgets(runs.values())
    runs = {name: _under(budgets, run) for name, run in runs.items()}
    merged, notes = _merge(runs, prefer)
    controls = filter(None, (run.settings.control for run in runs.values()))
    control = max(controls, key=lambda label: budget_of(merged, label), default=None)
    settled: dict = {"control": control}
    for setting, what in _MAY_DIFFER.items():
        values = sorted({value for run in runs.values() for value in values_of(run, setting)})
        if len(values) > 1:
            settled[setting] = values
            found = _each({name: getattr(run.settings, setting) for name, run in runs.items()})
            notes.append(f"The merged runs have different {what}: {found}.")
    return replace(merged, settings=replace(merged.settings, **settled)), notes


def _merge(runs: dict[str, Run], prefer: str | None) -> tuple[Run, list[str]]:
    sources, notes = _choose_cases(runs, prefer)
    used = {name: run for name, run in runs.items() if name in sources.values()} or runs
    indexed = {name: by_key(run) for name, run in used.items()}
    cases = {key: indexed[name][key] for key, name in sources.items()}
    _check_tables(runs, cases, sources)
    models = _models(runs, sources)
    notes += _check_identities(runs, cases, sources)
    parts = list(used.values())
    skipped = {(s["dataset"], s["model"]): s for run in runs.values() for s in run.skipped}
    ran = {*cases, *(("*", model) for _, model in cases)}
    options = {case.test_id: runs[sources[key]].options_of(case) for key, case in cases.items()}
    joint_options, selected = joint_selection(list(runs.values()))
    seconds = [run.seconds for run in parts if run.seconds is not None]
    merged = Run(
        protocol=parts[0].protocol,
        started=min(run.started for run in parts),
        seconds=sum(seconds) if len(seconds) == len(parts) else None,
        complete=all(run.complete for run in runs.values()),
        selection=f"{len(runs)} merged runs ({_joined(run.selection for run in parts)})",
        settings=_shared_settings(parts),
        options=joint_options,
        selected=selected,
        options_by_test=options,
        metrics={name: metric for run in parts for name, metric in run.metrics.items()},
        entrants={label: who for run in runs.values() for label, who in run.entrants.items()},
        folders=tuple(folder for run in parts for folder in run.folders),
        engine=_joined(run.engine for run in parts),
        commit=_joined(run.commit for run in parts) or None,
        versions=_versions(parts),
        datasets={
            name: runs[run].datasets[name]
            for (name, _), run in sources.items()
            if name in runs[run].datasets
        },
        models=models,
        cases=list(cases.values()),
        skipped=[skip for key, skip in skipped.items() if key not in ran],
    )
    return merged, notes


def _require_equal(what: str, values: Mapping[str, object]) -> None:
    if len(set(map(str, values.values()))) > 1:
        raise InputError(f"cannot merge runs with different {what}: {_each(values)}")


def _each(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} has {value}" for name, value in values.items())


def _check_splits(runs: dict[str, Run]) -> None:
    """The seed and the number of runs choose the splits, which one dataset's systems must share."""
    datasets = {name: {case.dataset for case in run.cases} for name, run in runs.items()}
    for pair in combinations(runs, 2):
        if shared := datasets[pair[0]] & datasets[pair[1]]:
            for setting in ("runs", "seed"):
                values = {name: getattr(runs[name].settings, setting) for name in pair}
                _require_equal(f"{_MAY_DIFFER[setting]} on {min(shared)}", values)


def _under(budgets: dict[str, float], run: Run) -> Run:
    """The run relabelled, with the options under which its new test ids exist."""
    renamed = relabelled(run, budgets)
    budget = {"budget": ",".join(budgets)} if budgets else {}
    pairs = zip(run.cases, renamed.cases, strict=True)
    options = {new.test_id: run.options_of(old) | budget for old, new in pairs}
    return replace(renamed, options=run.options | budget, options_by_test=options)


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


def _check_tables(
    runs: dict[str, Run], cases: dict[Key, CaseRecord], sources: dict[Key, str]
) -> None:
    firsts: dict[str, Key] = {}
    for key, case in cases.items():
        if score_of(case) is None and not case.folds_hash:  # it failed before it had any folds
            continue
        first = firsts.setdefault(case.dataset, key)
        what = task_mismatch(cases[first], case)
        what = what or scoring_mismatch(runs[sources[first]], runs[sources[key]], case.dataset)
        if what and sources[first] != sources[key]:
            raise InputError(
                f"cannot merge: {case.dataset} does not have the same {what} in {sources[first]} "
                f"and {sources[key]}, so its scores do not compare"
            )


def _models(runs: dict[str, Run], sources: dict[Key, str]) -> dict[str, dict[str, ModelRecord]]:
    """One name must mean one model. On other tasks it has a counterpart, which is no conflict."""
    firsts: dict[tuple[str, str], tuple[str, ModelRecord]] = {}
    models: dict[str, dict[str, ModelRecord]] = {}
    for (dataset, model), name in sources.items():
        forms, known = runs[name].models.get(model, {}), runs[name].datasets.get(dataset)
        task = known.task if known else ""
        if (record := forms.get(task) or forms.get("")) is None:
            continue
        models.setdefault(model, {}).setdefault(task, record)
        first, original = firsts.setdefault((model, task), (name, record))
        if replace(original, libraries={}) != replace(record, libraries={}):
            raise InputError(
                f"cannot merge: {model} has another estimator, grid or preprocessing in {name} "
                f"than in {first}. Give the two models different names"
            )
    return models


def _check_identities(
    runs: dict[str, Run], cases: dict[Key, CaseRecord], sources: dict[Key, str]
) -> list[str]:
    """Refuse one name for two models that read alike. Other libraries alone get a note."""
    firsts: dict[tuple[str, str, str], Key] = {}
    notes = {}
    for key, case in cases.items():
        known = runs[sources[key]].datasets.get(case.dataset)
        first = firsts.setdefault((case.model, known.task if known else "", case.metric), key)
        names = sources[first], sources[key]
        if names[0] == names[1] or cases[first].recipe_hash == case.recipe_hash:
            continue
        if what := _other_model(cases[first], case, runs[names[0]], runs[names[1]]):
            raise InputError(
                f"cannot merge: {case.model} has {what} in {names[1]} than in {names[0]}. Run "
                "both under the same code, or give the two models different names"
            )
        if cases[first].libraries_hash != case.libraries_hash or not case.libraries_hash:
            note = f"{case.model} ran on other libraries in {names[1]} than in {names[0]}."
            notes[case.model] = note
    return list(notes.values())


def _other_model(a: CaseRecord, b: CaseRecord, run_a: Run, run_b: Run) -> str:
    """What two identities differ in, if it is more than their libraries or their runs' seeds."""
    if a.code_hash and b.code_hash and a.code_hash != b.code_hash:
        return "other code"
    if run_a.settings.seed != run_b.settings.seed:
        return ""
    if a.code_hash and b.code_hash:
        return "other settings" if a.libraries_hash == b.libraries_hash else ""
    # Format 1 has one digest for everything, which no later one equals.
    both_format_1 = not (a.code_hash or b.code_hash)
    return "other code" if both_format_1 and run_a.versions == run_b.versions else ""


def _shared_settings(runs: list[Run]) -> Settings:
    shared = {
        name: value
        for name, value in vars(runs[0].settings).items()
        if all(getattr(run.settings, name) == value for run in runs)
    }
    return Settings(**shared)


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
