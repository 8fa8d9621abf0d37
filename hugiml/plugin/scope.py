"""Which tests have asked for our fixtures. Their names are common, and we load in every project."""

import pytest

_HOOKS = ("models", "systems", "datasets", "metrics")


def is_ours(test: object) -> bool:
    """Whether a test, or the `Metafunc` that makes some, uses our fixtures and has asked to."""
    return "hugiml_bench" in getattr(test, "fixturenames", ()) and _has_asked(test)


def require(request: pytest.FixtureRequest, name: str) -> None:
    """Fail as for a missing fixture, which is what a test that has not asked for ours has."""
    if not _has_asked(request.node):
        pytest.fail(
            f"fixture {name!r} not found. hugiml-bench has one of that name, but only for tests "
            "that use `nested_cv` or `automl`, or whose conftest.py has a pytest_hugiml_ hook",
            pytrace=False,
        )


def _has_asked(test: object) -> bool:
    if "hugiml_cases" in getattr(test, "fixturenames", ()):
        return True
    hooks = getattr(test, "definition", test).ihook  # type: ignore[attr-defined]
    return any(getattr(hooks, f"pytest_hugiml_{name}").get_hookimpls() for name in _HOOKS)
