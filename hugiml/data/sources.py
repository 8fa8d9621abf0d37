"""From the names and paths that users give to datasets."""

from hugiml.data import panel
from hugiml.data.dataset import Dataset
from hugiml.errors import unknown_name


def check_name(name: str) -> None:
    """Refuse a name that `load_dataset` would not know, without loading anything."""
    if name not in panel.PANELS["full"]:
        raise unknown_name("dataset", name, panel.PANELS["full"])


def load_dataset(name: str) -> Dataset:
    """A task of the panel, `openml:ID` or `pmlb:NAME`."""
    check_name(name)
    return panel.build(name)
