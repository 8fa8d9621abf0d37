"""Tables to compare models on: the built-in panels, users' files and public repositories."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hugiml.data.dataset import Dataset, Source
    from hugiml.data.files import warm_up
    from hugiml.data.remote import NotSupplied
    from hugiml.data.sources import check_name, load_dataset
    from hugiml.data.suites import suite_panels

__all__ = [
    "Dataset",
    "NotSupplied",
    "Source",
    "check_name",
    "load_dataset",
    "suite_panels",
    "warm_up",
]

# Imported on first use, because the pytest plugin reads `roles` in every session.
_MODULES = {
    "Dataset": "dataset",
    "NotSupplied": "remote",
    "Source": "dataset",
    "check_name": "sources",
    "load_dataset": "sources",
    "suite_panels": "suites",
    "warm_up": "files",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
