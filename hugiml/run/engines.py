"""Start the engine that the options ask for."""

import sys
from collections.abc import Collection
from functools import partial
from types import ModuleType

from hugiml.execution import versions
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.in_process import InProcessEngine
from hugiml.execution.jobs import Engine
from hugiml.execution.sandbox import Setup
from hugiml.nested_cv.model import Model
from hugiml.run.identity import identity_of, user_modules
from hugiml.run.lineups import Contestant
from hugiml.run.options import Options

_PRELOAD = {"nested_cv": "hugiml.nested_cv.steps", "automl": "hugiml.automl.runs"}


def client_versions(own_models: list[Contestant]) -> dict[str, str]:
    """Ours, and those of the libraries behind the user's own models."""
    if not own_models:
        return versions.installed()
    parts = [[m.estimator, m.grids] if isinstance(m, Model) else m.factory for m in own_models]
    return versions.installed(identity_of({"models": parts}, ()).libraries)


def start_engine(
    options: Options, dask: bool, test_modules: Collection[ModuleType], libraries: dict[str, str]
) -> Engine:
    """Returns at once, so that tables can load while the workers start."""
    remote = options.scheduler is not None
    # A local worker can import the user's other modules; a remote one has none of their files.
    setup = Setup([_PRELOAD[options.protocol]], import_path=() if remote else tuple(sys.path))

    def by_value() -> list[ModuleType]:
        modules = [*test_modules, *(user_modules() if remote else ())]
        return list(filter(_is_imported, modules))

    if not (dask or remote):
        return InProcessEngine(setup, by_value, libraries)
    from hugiml.execution import clients
    from hugiml.execution.cluster import Cluster

    if options.scheduler is None:
        open_client = partial(clients.start_local, options.workers)
    else:
        open_client = partial(clients.join, options.scheduler)
    return Dispatcher(Cluster(open_client, setup, libraries), by_value)


def _is_imported(module: ModuleType) -> bool:
    """Of several conftest.py files, only one may hold the name."""
    return sys.modules.get(module.__name__) is module
