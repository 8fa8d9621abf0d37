"""A resumed run keeps every case of its earlier sessions that it did not do again.

Those of a model or a table that has since changed stay under another name, so that they never
share a row with the new ones. They go once they have been done again.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from hugiml.results.cases import Key, scoring_mismatch, task_mismatch
from hugiml.results.checkpoints import digest
from hugiml.results.records import CaseRecord, Run
from hugiml.results.selections import joint_selection


def with_earlier_cases(
    run: Run, earlier: Run | None, changed: Collection[str] = ()
) -> tuple[Run, list[str]]:
    """The run with the earlier cases, and notes on them.

    `changed` names the models that other evidence than their identity shows to have changed.
    """
    if earlier is None:
        return run, []
    joined = _joined(run, earlier)
    current = {(case.dataset, case.model): case for case in run.cases}
    changed = {*changed, *_changed_models(run, earlier)}
    recipes = {(case.model, case.recipe_hash) for case in run.cases}
    by_dataset = {case.dataset: case for case in run.cases if case.folds_hash}
    kept: dict[Key, CaseRecord] = {}
    notes: dict[str, None] = {}
    for case in earlier.cases:
        redone = current.get(_original_names(earlier, case))
        # A failure may pass, so it takes the place of no finished case.
        if redone and (redone.status == "ok" or case.status != "ok"):
            continue
        dataset, model = case.dataset, case.model
        if _is_of_another_table(case, earlier, run, by_dataset.get(dataset)):
            dataset = _set_table_aside(joined, earlier, case)
            what = scoring_mismatch(earlier, run, case.dataset)
            subject = f"The {what} of {case.dataset}" if what else case.dataset
            notes[f"{subject} has changed, so its earlier cases are now {dataset}."] = None
        elif (dataset, model) in current or model in changed:
            model = _set_model_aside(joined, earlier, model)
            why = "failed" if redone else "has changed"
            notes[f"{case.model} {why}, so its earlier cases are now {model}."] = None
        joined.datasets.setdefault(dataset, earlier.datasets[case.dataset])
        joined.models[model] = earlier.models.get(case.model, {}) | joined.models.get(model, {})
        if case.test_id and (options := earlier.options_of(case)) != joined.options:
            joined.options_by_test[case.test_id] = options
        kept[dataset, model] = replace(case, dataset=dataset, model=model, reused=True)
    if not kept:
        return joined, []
    joined.cases = [*kept.values(), *run.cases]
    joined.versions = _versions(earlier, run)
    unchecked = sum((case.model, case.recipe_hash) not in recipes for case in kept.values())
    summary = f"Earlier cases that stay as they were: {len(kept):,}"
    summary += f", {unchecked:,} of them unchecked against today's code." if unchecked else "."
    return joined, [summary, *notes]


def _joined(run: Run, earlier: Run) -> Run:
    """A copy of the run with all that the two share, but not yet the earlier cases."""
    options, selected = joint_selection([earlier, run])
    settled = {(entry["dataset"], entry["model"]) for entry in run.skipped}
    settled |= {(case.dataset, case.model) for case in run.cases}
    skipped = [e for e in earlier.skipped if (e["dataset"], e["model"]) not in settled]
    own_options = {case.test_id: run.options for case in run.cases if case.test_id}
    return replace(
        run,
        started=earlier.started,
        seconds=(run.seconds or 0) + (earlier.seconds or 0),
        options=options,
        selected=selected,
        options_by_test={} if options == run.options else own_options,
        metrics=earlier.metrics | run.metrics,
        datasets=dict(run.datasets),
        entrants=earlier.entrants | run.entrants,
        models={label: dict(forms) for label, forms in run.models.items()},
        skipped=[*skipped, *run.skipped],
        folders=(*run.folders, *earlier.folders),
    )


def _changed_models(run: Run, earlier: Run) -> set[str]:
    """A model whose identity changed on one kind of task is taken to have changed on all."""
    recipes: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for case in run.cases:
        recipes[case.model, run.datasets[case.dataset].task, case.metric].add(case.recipe_hash)
    changed = set()
    for case in earlier.cases:
        now = recipes.get((case.model, earlier.datasets[case.dataset].task, case.metric))
        if now and case.recipe_hash not in now:
            changed.add(case.model)
    return changed


def _original_names(earlier: Run, case: CaseRecord) -> Key:
    label = replace(earlier.entrant(case.model), superseded=0).label(earlier.settings.budgets)
    return earlier.datasets[case.dataset].earlier_name or case.dataset, label


def _is_of_another_table(case: CaseRecord, earlier: Run, run: Run, now: CaseRecord | None) -> bool:
    if case.dataset not in run.datasets:
        return False
    if run.datasets[case.dataset].fingerprint != case.data_hash:
        return True
    other_task = now is not None and case.folds_hash != "" and task_mismatch(case, now) != ""
    return other_task or scoring_mismatch(earlier, run, case.dataset) != ""


def _set_table_aside(joined: Run, earlier: Run, case: CaseRecord) -> str:
    record = earlier.datasets[case.dataset]
    scoring = [case.metric, record.metric_probe, record.positive_class]
    table = digest([case.data_hash, case.folds_hash, *scoring])
    name = f"{case.dataset}@{table[:6]}"
    joined.datasets[name] = replace(record, earlier_name=case.dataset)
    return name


def _set_model_aside(joined: Run, earlier: Run, label: str) -> str:
    newest = max((earlier.entrant(case.model).superseded for case in earlier.cases), default=0)
    entrant = replace(earlier.entrant(label), superseded=newest + 1)
    new_label = entrant.label(joined.settings.budgets)
    joined.entrants[new_label] = entrant
    return new_label


def _versions(earlier: Run, run: Run) -> dict[str, dict[str, str]]:
    """Both versions of a library that has changed, since cases of both are in the run."""
    merged = {}
    for side in earlier.versions | run.versions:
        old, new = earlier.versions.get(side, {}), run.versions.get(side, {})
        both = {n: [*old.get(n, "").split(" / "), new.get(n, "")] for n in old | new}
        merged[side] = {n: " / ".join(dict.fromkeys(filter(None, v))) for n, v in both.items()}
    return merged
