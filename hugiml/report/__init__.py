"""A run's summary for people: in the terminal, as one HTML page, and as parts for a paper."""

from hugiml.report.files import write_reports

__all__ = ["write_reports"]
