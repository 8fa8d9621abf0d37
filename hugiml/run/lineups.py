"""The built-in datasets and contestants of each protocol, which are cheap to list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hugiml.automl import catalogue as systems
from hugiml.automl.system import System
from hugiml.data import automl, panel
from hugiml.nested_cv import catalogue as models
from hugiml.nested_cv.model import Model

Contestant = Model | System  # which a run's records call a model, of either kind


@dataclass(frozen=True)
class Lineup:
    kind: type
    panels: Mapping[str, tuple[str, ...]]
    ids: tuple[str, ...]
    default_ids: tuple[str, ...]
    build: Callable[[str, str], Any]  # from an id and a task
    missing_library: Callable[[str], str | None]
    extra: str  # that brings the missing libraries
    foreign: Mapping[str, Callable[[str], Any]]  # each built from the path of its Python

    @property
    def role(self) -> str:
        return self.kind.__name__.lower()


LINEUPS = {
    "nested_cv": Lineup(
        Model,
        panel.PANELS,
        models.MODEL_IDS,
        models.DEFAULT_MODEL_IDS,
        models.catalogue_model,
        models.missing_library,
        "baselines",
        {"hugiml-core": models.hugiml_core},
    ),
    "automl": Lineup(
        System,
        automl.PANELS,
        systems.SYSTEM_IDS,
        systems.DEFAULT_SYSTEM_IDS,
        lambda name, task: systems.catalogue_system(name),
        systems.missing_library,
        "automl",
        {"autogluon": systems.autogluon},
    ),
}
