"""Keep the cases of earlier sessions that a resumed run did not select."""

from dataclasses import replace

from hugiml.results.records import CaseRecord, Run


def with_earlier_cases(run: Run, earlier: Run | None) -> Run:
    """An earlier case stays only if nothing in this session shows that it is out of date."""
    if earlier is None:
        return run
    run = replace(run, started=earlier.started, seconds=(run.seconds or 0) + (earlier.seconds or 0))
    if earlier.versions["client"] != run.versions["client"] or _rules(earlier) != _rules(run):
        return run
    datasets = earlier.datasets | run.datasets
    redone = {(case.dataset, case.model) for case in run.cases}
    recipes: dict[tuple[str, str], set[str]] = {}
    for case in run.cases:
        recipes.setdefault((case.model, datasets[case.dataset].task), set()).add(case.recipe_hash)

    def stays(case: CaseRecord) -> bool:
        dataset = datasets[case.dataset]
        return (
            (case.dataset, case.model) not in redone
            and case.data_hash == dataset.fingerprint
            and case.recipe_hash in recipes.get((case.model, dataset.task), {case.recipe_hash})
        )

    kept = list(filter(stays, earlier.cases))
    return replace(
        run,
        versions=earlier.versions | run.versions,
        cases=[*kept, *run.cases],
        datasets={case.dataset: datasets[case.dataset] for case in kept} | run.datasets,
        models={case.model: earlier.models[case.model] for case in kept} | run.models,
    )


def _rules(run: Run) -> list[object]:
    names = ("outer_folds", "inner_folds", "repeats", "seed", "budgets", "runs")
    return [run.settings.get(name) for name in names]
