"""The files that every run writes."""

import json
from collections.abc import Sequence
from pathlib import Path

from hugiml.json_data import Json
from hugiml.report.blocks import Section
from hugiml.report.curves import AFTER_A_RUN, default_curves
from hugiml.report.page import page
from hugiml.results.records import Run
from hugiml.results.store import write_atomically
from hugiml.results.summary import Summary


def write_reports(
    run: Run, summary: Summary, folder: Path, curves: Sequence[Section] | None = None
) -> None:
    """Write summary.json and report.html into the folder."""
    write_atomically(folder / "summary.json", strict_json(summary.as_json()))
    curves = default_curves(run, AFTER_A_RUN) if curves is None else curves
    write_atomically(folder / "report.html", page(run, summary, curves))


def strict_json(value: Json) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"
