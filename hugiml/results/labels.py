"""An entrant's label follows the run's budgets: `flaml` under one, `flaml@30m` under several."""

from collections.abc import Iterable
from dataclasses import replace

from hugiml.results.records import CaseRecord, Run


def all_budgets(runs: Iterable[Run]) -> dict[str, float]:
    """Each length of time once, under the first label that it was given."""
    labels: dict[float, str] = {}
    for run in runs:
        for label, seconds in run.settings.budgets.items():
            labels.setdefault(seconds, label)
    return {labels[seconds]: seconds for seconds in sorted(labels)}


def system_of(run: Run, label: str) -> str:
    """The label without its budget. A variant is another system."""
    return run.entrant(label).label({})


def budget_of(run: Run, label: str) -> float:
    """In seconds, or 0 where it has none."""
    return run.entrant(label).budget_seconds or 0


def relabelled(run: Run, budgets: dict[str, float]) -> Run:
    """The run with the labels that it would have under these budgets, which include its own."""

    def rename(label: str) -> str:
        return run.entrant(label).label(budgets)

    def rename_case(case: CaseRecord) -> CaseRecord:
        # pytest escapes some characters of a system's name, so only what follows it is replaced.
        nameless = replace(run.entrant(case.model), name="*", variant="", superseded=0)
        old, new = (nameless.label(b)[1:] + "]" for b in (run.settings.budgets, budgets))
        test_id = case.test_id
        if test_id.endswith(old):
            test_id = test_id.removesuffix(old) + new
        return replace(case, model=rename(case.model), test_id=test_id)

    control = run.settings.control
    return replace(
        run,
        settings=replace(run.settings, budgets=budgets, control=control and rename(control)),
        entrants={rename(label): entrant for label, entrant in run.entrants.items()},
        models={rename(label): forms for label, forms in run.models.items()},
        cases=[rename_case(case) for case in run.cases],
        skipped=[{**entry, "model": rename(entry["model"])} for entry in run.skipped],
        deselected=[{**entry, "model": rename(entry["model"])} for entry in run.deselected],
    )
