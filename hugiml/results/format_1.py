"""Bring the run.json of format 1 up to date. Its two CSV files only lack some columns."""

from collections.abc import Iterable
from dataclasses import asdict

from hugiml.options import from_arguments
from hugiml.results.records import Entrant

# It knew only these, each higher-is-better and at best 1.
_METRIC = {"better": "higher", "best": 1.0}


def upgraded(head: dict, cases: Iterable[dict[str, str]]) -> dict:
    """`cases` are the rows of results.csv."""
    head, settings = dict(head), dict(head["settings"])
    by_test = settings.pop("rerun_options_by_test", {})
    budgets = dict(sorted(settings.get("budgets", {}).items(), key=lambda item: item[1]))
    absent = [entry["model"] for entry in (*head["skipped"], *head["deselected"])]
    labels = dict.fromkeys(label for label in (*head["models"], *absent) if label != "*")
    head["options"] = from_arguments(head.pop("rerun_options"))
    return head | {
        "settings": settings | {"budgets": budgets},
        "options_by_test": {test: from_arguments(words) for test, words in by_test.items()},
        "metrics": {case["metric"]: _METRIC for case in cases},
        "entrants": {label: asdict(_entrant(label, budgets)) for label in labels},
        "models": {label: {"": record} for label, record in head["models"].items()},
    }


def _entrant(label: str, budgets: dict[str, float]) -> Entrant:
    """Format 1 kept the budget and the variant in the name alone."""
    name, _, variant = label.rpartition("@")
    if not (name and variant.startswith("test")):
        name, variant = label, ""
    if len(budgets) < 2:
        return Entrant(name, next(iter(budgets.values()), None), variant)
    system, _, budget = name.rpartition("@")
    if system and budget in budgets:
        return Entrant(system, budgets[budget], variant)
    return Entrant(name, None, variant)
