"""The commands that make a run again."""

import shlex
from collections.abc import Iterator

from hugiml import words
from hugiml.options import as_arguments
from hugiml.report.blocks import Block, Command, Heading, Paragraph
from hugiml.results.cases import is_superseded
from hugiml.results.records import Run
from hugiml.results.selections import selected_by


def how_to_rerun(run: Run) -> Iterator[Block]:
    # Without test ids, pytest did not make the run; and no one command makes a merged one.
    if not run.cases or not all(case.test_id for case in run.cases) or run.options_by_test:
        return
    files = dict.fromkeys(case.test_id.partition("::")[0] for case in run.cases)
    yield Heading("Run it again")
    yield Command(shlex.join(["pytest", *files, *as_arguments(run.options)]))
    if absent := _n_absent(run):
        yield Paragraph(f"This includes {words.count(absent, 'case')} that the run lacks.", "note")
    if metrics := {run.datasets[c.dataset].task: c.metric for c in run.cases if c.tuned_by}:
        choice = ",".join(f"{task}={metric}" for task, metric in metrics.items())
        yield Paragraph("Then score that run's predictions anew:")
        yield Command(shlex.join(["hugiml", "report", "RUN", f"--metric={choice}"]))


def _n_absent(run: Run) -> int:
    """The cases that the options describe, but that neither ran nor were skipped, as after -k."""
    selected = selected_by(run)
    reached = [(case.dataset, case.model) for case in run.cases if not is_superseded(run, case)]
    reached += [(skip["dataset"], skip["model"]) for skip in run.skipped]
    entrants = [(dataset, run.entrant(label)) for dataset, label in reached]
    found = {(dataset, entrant.name, entrant.budget_seconds) for dataset, entrant in entrants}
    budgets: list[float | None] = [*run.settings.budgets.values()] or [None]
    return sum(
        (dataset, name, budget) not in found
        for dataset in selected["datasets"]
        for name in selected["contestants"]
        for budget in budgets
    )
