"""Compare tabular models under nested cross-validation or time budgets, with pytest and Dask."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hugiml.api import compare, load_run
    from hugiml.automl.system import System
    from hugiml.classifier import HUGIMLClassifier, HUGIMLRegressor
    from hugiml.data import Dataset, load_dataset
    from hugiml.kgpip import KGpip
    from hugiml.metrics import Metric
    from hugiml.nested_cv.model import Model

__version__ = "0.2.0"
__all__ = [
    "Dataset",
    "HUGIMLClassifier",
    "HUGIMLRegressor",
    "KGpip",
    "Metric",
    "Model",
    "System",
    "compare",
    "load_dataset",
    "load_run",
]

# Every pytest run in the user's environment imports this file, so names load on first use.
_HOMES = {
    "Dataset": "hugiml.data",
    "HUGIMLClassifier": "hugiml.classifier",
    "HUGIMLRegressor": "hugiml.classifier",
    "KGpip": "hugiml.kgpip",
    "Metric": "hugiml.metrics",
    "Model": "hugiml.nested_cv.model",
    "System": "hugiml.automl.system",
    "compare": "hugiml.api",
    "load_dataset": "hugiml.data",
    "load_run": "hugiml.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hugiml' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
