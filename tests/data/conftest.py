import numpy as np
import pandas as pd
import pytest

from hugiml.errors import InputError


@pytest.fixture
def people():
    """A small clean table with each kind of column."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 60),
            "income": (rng.random(60) * 9000).round(2),
            "city": rng.choice(["Zürich", "New York, NY", "O'Fallon", "None"], 60),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 60), "D"),
            "member": rng.random(60) < 0.5,
            "label": rng.choice(["yes", "no"], 60),
        }
    )
    frame.loc[[3, 9], "income"] = np.nan
    frame.loc[5, "city"] = None
    return frame


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def refused():
    """Check that a call fails with one line that holds the given words."""

    def refused(words, call, *arguments, **options):
        with pytest.raises(InputError) as caught:
            call(*arguments, **options)
        assert words in str(caught.value)
        assert "\n" not in str(caught.value)

    return refused
