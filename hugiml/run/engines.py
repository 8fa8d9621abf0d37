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
from hugiml.run.lineups import Contestant
from hugiml.run.options import Options
from hugiml.run.origins import distributions_by_package, is_library_file

_PRELOAD = {"nested_cv": "hugiml.nested_cv.steps", "automl": "hugiml.automl.runs"}


def client_versions(own_models: list[Contestant]) -> dict[str, str]:
    """Ours, and those of the libraries behind the user's own models."""
    if not own_models:
        return versions.installed()
    from hugiml.estimators import estimators_in
    from hugiml.run.identity import libraries_behind

    parts = estimators_in([[m.estimator, m.grids] for m in own_models if isinstance(m, Model)])
    packages = {kind.__module__.partition(".")[0] for part in parts for kind in type(part).__mro__}
    packages |= libraries_behind([m.factory for m in own_models if not isinstance(m, Model)])
    providers = distributions_by_package()
    return versions.installed(sorted(name for p in packages for name in providers.get(p, ())))


def start_engine(
    options: Options, dask: bool, test_modules: Collection[ModuleType], libraries: dict[str, str]
) -> Engine:
    """Returns at once, so that tables can load while the workers start."""
    remote = options.scheduler is not None
    # A local worker can import the user's other modules; a remote one has none of their files.
    setup = Setup([_PRELOAD[options.protocol]], import_path=() if remote else tuple(sys.path))

    def by_value() -> list[ModuleType]:
        modules = [*test_modules, *(_user_modules() if remote else ())]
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


def _user_modules() -> list[ModuleType]:
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [m for m in modules if (file := vars(m).get("__file__")) and not is_library_file(file)]
