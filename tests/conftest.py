from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Published figures and real tables, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder
