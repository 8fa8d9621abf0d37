"""The fixtures whose names other projects use too. They never hide another plugin's."""

from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, cast

import pytest

from hugiml.plugin import scope

if TYPE_CHECKING:
    from hugiml import Dataset, Model, System
    from hugiml.plugin.bench import Bench


@pytest.fixture
def dataset(request: pytest.FixtureRequest, hugiml_dataset: "Bench") -> "Dataset":
    """Each selected dataset in turn. It is a copy, which the test may change."""
    original = hugiml_dataset.dataset(request.param, request.node)
    return replace(original, X=original.X.copy(), y=original.y.copy())


@pytest.fixture
def model(request: pytest.FixtureRequest, hugiml_model: "Bench", dataset: "Dataset") -> "Model":
    """Each selected model in turn, in its form for the dataset's task."""
    return cast("Model", hugiml_model.contestant(request.param, dataset))


@pytest.fixture
def system(request: pytest.FixtureRequest, hugiml_system: "Bench", dataset: "Dataset") -> "System":
    """Each selected AutoML system in turn, under each budget."""
    return cast("System", hugiml_system.contestant(request.param, dataset))


@pytest.fixture
def preprocessing(request: pytest.FixtureRequest) -> object:
    """An unfitted transformer, which is cloned and fitted inside every fold."""
    scope.require(request, "preprocessing")
    from hugiml.nested_cv.preprocessing import default_preprocessing

    return default_preprocessing()


def register(pluginmanager: pytest.PytestPluginManager) -> None:
    """A later plugin's fixture hides an earlier one's, so leave out the names that are taken."""
    taken = {
        value.name
        for plugin in pluginmanager.get_plugins()
        for value in getattr(plugin, "__dict__", {}).values()
        if type(value) is type(dataset)
    }
    free = ModuleType("hugiml-fixtures")
    for fixture in (dataset, model, system, preprocessing):
        if fixture.name not in taken:
            setattr(free, fixture.name, fixture)
    pluginmanager.register(free)
