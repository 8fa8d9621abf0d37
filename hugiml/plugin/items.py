"""What a collected test says about the case that it will ask for."""

import os

import pytest

from hugiml.plugin.scope import is_ours
from hugiml.protocol import Protocol, all_protocols

Names = tuple[str, str]  # a dataset and a model


def _fixtures(test: object) -> set[str]:
    """None unless some are ours, since other projects use the same names."""
    return set(getattr(test, "fixturenames", ())) if is_ours(test) else set()


def protocol_used(test: pytest.Item | pytest.Metafunc) -> Protocol | None:
    """Each has a fixture of its own name that runs a case, and one that gives its contestants."""
    fixtures = _fixtures(test)
    return next((p for p in all_protocols() if {p.name, f"hugiml_{p.noun}"} & fixtures), None)


def runs_cases(item: pytest.Item) -> bool:
    protocol = protocol_used(item)
    return protocol is not None and protocol.name in _fixtures(item)


def case_names(item: pytest.Item) -> Names | None:
    """The test's parameters, if it takes both from our fixtures."""
    protocol = protocol_used(item)
    if protocol is None or not {"hugiml_dataset", f"hugiml_{protocol.noun}"} <= _fixtures(item):
        return None
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    names = parameters.get("dataset"), parameters.get(protocol.noun)
    return (names[0], names[1]) if isinstance(names[0], str) and isinstance(names[1], str) else None


def is_own_test(item: pytest.Item) -> bool:
    standard = [f"test_{protocol.name}" for protocol in all_protocols()]
    return runs_cases(item) and getattr(item, "originalname", "") not in standard


def may_be_skipped(item: pytest.Item) -> bool:
    marks = item.iter_markers()
    return any(mark.name in ("skip", "skipif") or mark.kwargs.get("run") is False for mark in marks)


def test_id(item: pytest.Item) -> str:
    """As the user would type it, from the folder in which they ran pytest."""
    file = os.path.relpath(item.path, item.config.invocation_params.dir)
    return f"{file}::{item.nodeid.partition('::')[2]}"


def function_id(item: pytest.Item) -> str:
    return item.nodeid.partition("[")[0]


def parametrized_by_marks(metafunc: pytest.Metafunc) -> set[str]:
    names: set[str] = set()
    for mark in metafunc.definition.iter_markers("parametrize"):
        given = mark.args[0] if mark.args else mark.kwargs["argnames"]
        names.update(map(str.strip, given.split(",") if isinstance(given, str) else given))
    return names
