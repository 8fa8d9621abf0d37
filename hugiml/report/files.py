"""The files that every run writes."""

import json
from pathlib import Path
from typing import Any

from hugiml.report.page import page
from hugiml.results.records import Run
from hugiml.results.store import write_atomically
from hugiml.results.summary import Summary


def write_reports(run: Run, summary: Summary, folder: Path) -> None:
    """Write summary.json and report.html into the folder."""
    write_atomically(folder / "summary.json", strict_json(summary.as_json()))
    write_atomically(folder / "report.html", page(run, summary))


def strict_json(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"
