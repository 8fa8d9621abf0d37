from pathlib import Path

import pytest


def pytest_make_parametrize_id(val, argname):
    """Bytes can hold a time, as gzip's do, and xdist's workers would then disagree on the ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """Published figures and real tables, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder
