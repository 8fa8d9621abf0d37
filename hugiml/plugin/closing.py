"""The end of a session: write the reports, and say what the run showed."""

import shlex
from dataclasses import replace
from itertools import product

import pytest

from hugiml.data import NotSupplied
from hugiml.plugin import items, repeats
from hugiml.plugin.display import as_typed
from hugiml.report import write_reports
from hugiml.report.gate import gate_lines
from hugiml.report.terminal import brief_lines, screen_width, summary_lines, wrap, wrap_each
from hugiml.results.cases import by_key
from hugiml.results.records import Run
from hugiml.results.summary import Summary, summarise
from hugiml.run.session import Session


def finish(
    session: Session, complete: bool, config: pytest.Config, tests: list[pytest.Item]
) -> list[str]:
    """Returns the lines for the terminal: one screen of them, or under -v all."""
    run, verdict, notes = session.finish(complete)
    summary, folder = summarise(run), session.study.folder
    write_reports(run, summary, folder)
    shown = as_typed(config, folder)
    is_brief, width = config.get_verbosity() <= 0, screen_width()
    lines = wrap(_unselected(session, run, tests), width=width)
    if not is_brief:
        lines += summary_lines(run, summary, width)
    elif repeats.shows_errors(config):
        lines += _below_the_errors(session, run, summary, width)
    else:
        lines += brief_lines(run, summary, width)
    lines += ["", *wrap_each(notes, width=width)]
    if verdict:
        lines += [*gate_lines(verdict, width, is_brief), ""]
    lines.append(f"Report: {shown / 'report.html'}")
    if is_brief and run.cases:
        lines.append(f"More:   {shlex.join(['hugiml', 'report', '-v', str(shown)])}")
    return lines


def _unselected(session: Session, run: Run, tests: list[pytest.Item]) -> str:
    """After -k, --lf or a test's id, the comparison is not the one that the options describe."""
    selection = session.study.selection
    described = set(product(selection.dataset_names, selection.labels))
    selected = set(filter(None, map(items.case_names, tests)))
    absent = described - selected - by_key(run).keys()
    if not (selected and absent):
        return ""
    return f"PARTIAL: pytest's selection left out {len(absent):,} of the {len(described):,} cases."


def _below_the_errors(session: Session, run: Run, summary: Summary, width: int) -> list[str]:
    """The short screen, without the causes that pytest has just printed."""
    unavailable = session.study.selection.unavailable.values()
    printed = {str(error) for error in unavailable if not isinstance(error, NotSupplied)}
    skipped = [
        skip | {"reason": "see the error above"} if skip["reason"] in printed else skip
        for skip in run.skipped
    ]
    # A failure that a resume kept from an earlier session has no traceback above.
    ran_now = by_key(session.run)
    has_older = any((failure.dataset, failure.model) not in ran_now for failure in summary.failures)
    return brief_lines(replace(run, skipped=skipped), summary, width, causes=has_older)
