"""The datasets and models that a run covers. No table is read until it is asked for."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, TypeVar

from hugiml.data import Dataset, check_name, load_dataset
from hugiml.data.panel import PANELS
from hugiml.data.sources import file_sources
from hugiml.errors import InputError, unknown_name
from hugiml.protocols import catalogue
from hugiml.protocols.model import Model
from hugiml.running.options import Options, as_list

Named = TypeVar("Named", Dataset, Model)


class Selection:
    def __init__(
        self, options: Options, datasets: Iterable[Dataset], models: Iterable[Model]
    ) -> None:
        """`datasets` and `models` are the user's own, which join the defaults."""
        self._options = options
        self._columns: dict[str, Any] = {
            "drop": as_list(options.drop),
            "keep": as_list(options.keep),
        }
        self._own_datasets = _by_name(datasets, Dataset, PANELS["full"])
        self._own_models = _by_name(models, Model, catalogue.MODEL_IDS)
        self._files: dict[str, Callable[[], Dataset]] = {}
        if options.data:
            self._files = file_sources(options.data, **options.table_roles, **self._columns)
        # Loaded or built once, for callers that do not change them.
        self.dataset = cache(lambda name: self._loader(name)())
        self.shared_model = cache(self.model)
        self.dataset_names, self.description = self._choose_datasets()
        self.model_names = self._choose_models()
        if options.control and options.control not in self.model_names:
            raise unknown_name("control model", options.control, self.model_names)

    def model(self, name: str, task: str) -> Model:
        self._check_model(name)
        return self._own_models.get(name) or catalogue.catalogue_model(name, task)

    def skip_reason(self, model: str, task: str) -> str | None:
        return _missing(model) or self.shared_model(model, task).skip_reason(task)

    def own_models(self) -> list[Model]:
        return [self._own_models[name] for name in self.model_names if name in self._own_models]

    def left_out(self) -> list[tuple[str, str]]:
        """The known datasets and models that the options exclude; "*" stands for all."""
        options, pairs = self._options, []
        if options.panel or options.datasets or options.data:
            pairs += [(d, "*") for d in self._known_datasets() if d not in self.dataset_names]
        if options.models:
            pairs += [("*", m) for m in self._known_models() if m not in self.model_names]
        return pairs

    def _known_datasets(self) -> list[str]:
        return [*self._files, *self._own_datasets, *PANELS["full"]]

    def _known_models(self) -> list[str]:
        return [*catalogue.MODEL_IDS, *self._own_models]

    def _loader(self, name: str) -> Callable[[], Dataset]:
        if name in self._files:
            return self._files[name]
        if name in self._own_datasets:
            return lambda: self._own_datasets[name]
        if ":" not in name and name not in PANELS["full"]:
            raise unknown_name("dataset", name, self._known_datasets())
        check_name(name)
        return partial(load_dataset, name, **self._columns)

    def _choose_datasets(self) -> tuple[list[str], str]:
        options = self._options
        if options.datasets is not None or options.data:
            names = as_list(options.datasets)
            for name in names:
                self._loader(name)
            if self._files.keys().isdisjoint(names):
                names = [*self._files, *names]
            if not names:
                raise InputError("--bench-datasets names no dataset")
            return names, "chosen datasets"
        panel = options.panel or "quick"
        if panel not in PANELS:
            raise unknown_name("panel", panel, PANELS)
        own = [] if options.panel else list(self._own_datasets)
        return [*PANELS[panel], *own], f"{panel} panel{' and your datasets' if own else ''}"

    def _choose_models(self) -> list[str]:
        if self._options.models is None:
            return [*catalogue.DEFAULT_MODEL_IDS, *self._own_models]
        names = as_list(self._options.models)
        if names == ["all"]:
            return self._known_models()
        if not names:
            raise InputError("--bench-models names no model")
        for name in names:
            self._check_model(name)
        return names

    def _check_model(self, name: str) -> None:
        if name not in self._known_models():
            raise unknown_name("model", name, self._known_models())
        if reason := _missing(name):
            raise InputError(reason)


def _missing(model: str) -> str | None:
    library = catalogue.missing_library(model)
    return library and f"{model} needs {library}, which comes with the `baselines` extra"


def _by_name(items: Iterable[Named], kind: type[Named], taken: Iterable[str]) -> dict[str, Named]:
    hook, named = f"pytest_hugiml_{kind.__name__.lower()}s", {}
    for item in items:
        if not isinstance(item, kind):
            raise InputError(f"{hook} must return hugiml.{kind.__name__} objects, not {item!r}")
        if item.name in named or item.name in taken:
            raise InputError(f"{hook}: the name {item.name!r} is taken; choose another")
        named[item.name] = item
    return named
