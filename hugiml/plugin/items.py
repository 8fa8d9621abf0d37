"""What a collected test says about the case that it will ask for."""

import os

import pytest

Names = tuple[str, str]  # a dataset and a model


def runs_cases(item: pytest.Item) -> bool:
    return {"hugiml_bench", "nested_cv"} <= set(getattr(item, "fixturenames", ()))


def case_names(item: pytest.Item) -> Names | None:
    """The test's parameters, if it takes both from our fixtures."""
    if not {"hugiml_dataset", "hugiml_model"} <= set(getattr(item, "fixturenames", ())):
        return None
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    names = parameters.get("dataset"), parameters.get("model")
    return (names[0], names[1]) if isinstance(names[0], str) and isinstance(names[1], str) else None


def is_own_test(item: pytest.Item) -> bool:
    return runs_cases(item) and getattr(item, "originalname", "") != "test_nested_cv"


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
