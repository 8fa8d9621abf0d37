"""The library versions that a process would use."""

import platform
import sys
from collections.abc import Iterable
from functools import lru_cache
from importlib import metadata
from pathlib import Path

_REQUIRED = (
    *("hugiml-bench", "numba", "numpy", "pandas", "scikit-learn", "scipy"),
    *("cloudpickle", "dask", "distributed"),
)
_OPTIONAL = ("xgboost", "xgboost-cpu", "lightgbm", "interpret-core", "imodels", "flaml", "catboost")


def installed(others: Iterable[str] = ()) -> dict[str, str]:
    """Read from metadata, so nothing is imported."""
    folders = (Path(entry) for entry in sys.path if entry)
    state = tuple((folder, folder.stat().st_mtime_ns) for folder in folders if folder.exists())
    return dict(_read(tuple(others), state))


@lru_cache(maxsize=1)
def _read(others: tuple[str, ...], state: object) -> dict[str, str]:
    """It is read again only after a folder on the import path has changed."""
    versions = {"python": platform.python_version()}
    for name in (*_REQUIRED, *_OPTIONAL, *others):
        if found := next(iter(metadata.distributions(name=name)), None):
            versions[name] = found.version
    return versions


def differences(client: dict[str, str], worker: dict[str, str]) -> list[str]:
    """A worker may lack a model's library: that model then fails by itself."""

    def telling(name: str, version: str) -> str:
        return version.rpartition(".")[0] if name == "python" else version

    worker = dict.fromkeys(_REQUIRED, "missing") | worker
    return [
        f"{name} {worker[name]} (here {version})"
        for name, version in client.items()
        if name in worker and telling(name, version) != telling(name, worker[name])
    ]
