"""An AutoML run's names: `flaml` under one budget, and `flaml@30m` under several."""

from collections.abc import Iterable
from dataclasses import replace

from hugiml.results.records import CaseRecord, Run, budget_label


def budgets_of(run: Run) -> dict[str, float]:
    """Seconds by label, shortest first. Nested cross-validation has none."""
    return dict(sorted(run.settings.get("budgets", {}).items(), key=lambda item: item[1]))


def all_budgets(runs: Iterable[Run]) -> dict[str, float]:
    """Each length of time once, under the first label that it was given."""
    labels: dict[float, str] = {}
    for run in runs:
        for label, seconds in budgets_of(run).items():
            labels.setdefault(seconds, label)
    return {labels[seconds]: seconds for seconds in sorted(labels)}


def parse(run: Run, name: str) -> tuple[str, float]:
    """The system that a name stands for, and its budget in seconds: 0 where it names none."""
    budgets = run.settings.get("budgets", {})
    if len(budgets) == 1 and name != "*":
        return name, max(budgets.values())
    system, _, label = name.rpartition("@")
    return (system, budgets[label]) if system and label in budgets else (name, 0)


def system_of(run: Run, name: str) -> str:
    return parse(run, name)[0]


def relabelled(run: Run, budgets: dict[str, float]) -> Run:
    """The run with the names that it would have under these budgets, which include its own."""
    labels = {seconds: label for label, seconds in budgets.items()}

    def rename(name: str) -> str:
        system, seconds = parse(run, name)
        return budget_label(system, labels[seconds]) if seconds and len(budgets) > 1 else system

    def rename_case(case: CaseRecord) -> CaseRecord:
        # pytest escapes some characters of a system's name, so only what follows it is replaced.
        system, name = system_of(run, case.model), rename(case.model)
        old, new = (f"{label.removeprefix(system)}]" for label in (case.model, name))
        test_id = case.test_id.removesuffix(old) + new * case.test_id.endswith(old)
        return replace(case, model=name, test_id=test_id)

    control = run.settings.get("control")
    return replace(
        run,
        settings={**run.settings, "budgets": budgets, "control": control and rename(control)},
        models={rename(name): record for name, record in run.models.items()},
        cases=[rename_case(case) for case in run.cases],
        skipped=[{**entry, "model": rename(entry["model"])} for entry in run.skipped],
        deselected=[{**entry, "model": rename(entry["model"])} for entry in run.deselected],
    )
