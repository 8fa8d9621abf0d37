"""The datasets and models that a run covers. No table is read until it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from hugiml.data import Dataset, NotSupplied, check_name, load_dataset
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles
from hugiml.data.sources import known_names
from hugiml.errors import InputError, unknown_name
from hugiml.results.records import budget_label
from hugiml.run.lineups import LINEUPS, Contestant
from hugiml.run.options import Options, as_list


class Selection:
    def __init__(
        self,
        options: Options,
        datasets: Iterable[Dataset],
        models: Iterable[Contestant],
        protocol: str = "nested_cv",
    ) -> None:
        """`datasets` and `models` are the user's own, which join the defaults."""
        self._options, self._lineup = options, LINEUPS[protocol]
        self._columns: dict[str, Any] = {
            "drop": as_list(options.drop),
            "keep": as_list(options.keep),
        }
        self._own_datasets = _by_name(datasets, Dataset, LINEUPS["nested_cv"].panels["full"])
        foreign = self._foreign_models() if protocol == options.protocol else []
        self._own_models = _by_name([*models, *foreign], self._lineup.kind, self._lineup.ids)
        self._files: dict[str, Callable[[], Dataset]] = {}
        if options.data:
            self._files = file_sources(options.data, Roles(**options.table_roles, **self._columns))
        # Loaded or built once, for callers that do not change them.
        self.dataset = cache(lambda name: self._loader(name)())
        self.shared_model = cache(self.model)
        self.unavailable: dict[str, InputError] = {}
        self.dataset_names, self.description = self._choose_datasets()
        chosen = self._choose_models()
        self._variants = self._with_budgets(self._known_models())
        self.model_names = list(self._with_budgets(chosen))
        if options.control and options.control not in (*chosen, *self.model_names):
            raise unknown_name(f"control {self._lineup.role}", options.control, self.model_names)

    def available(self, name: str) -> Dataset | None:
        """None for a table that is not supplied, or that a panel cannot download."""
        try:
            return None if name in self.unavailable else self.dataset(name)
        except InputError as error:
            if not (self._options.panel or isinstance(error, NotSupplied)):
                raise
            self.unavailable[name] = error
            return None

    def model(self, label: str, task: str) -> Any:
        name, budget = self._variants.get(label, (label, None))
        self._check_model(name)
        model = self._own_models.get(name) or self._lineup.build(name, task)
        return replace(model, name=label, budget=budget) if budget else model

    def skip_reason(self, label: str, task: str) -> str | None:
        name, _ = self._variants.get(label, (label, None))
        return self._missing(name) or self.shared_model(label, task).skip_reason(task)

    def own_models(self) -> list[Contestant]:
        names = dict.fromkeys(self._variants[label][0] for label in self.model_names)
        return [self._own_models[name] for name in names if name in self._own_models]

    def left_out(self) -> list[tuple[str, str]]:
        """The known datasets and models that the options exclude; "*" stands for all."""
        options, pairs = self._options, []
        if options.panel or options.datasets or options.data:
            panels = (name for panel in self._lineup.panels.values() for name in panel)
            known = dict.fromkeys([*self._files, *self._own_datasets, *panels])
            pairs += [(d, "*") for d in known if d not in self.dataset_names]
        if self._wanted_models():
            pairs += [("*", m) for m in self._variants if m not in self.model_names]
        return pairs

    def _known_models(self) -> list[str]:
        return [*self._lineup.ids, *self._own_models]

    def _wanted_models(self) -> str | None:
        return getattr(self._options, f"{self._lineup.role}s")

    def _foreign_models(self) -> list[Contestant]:
        known, pythons = self._lineup.foreign, self._options.pythons
        for name in pythons.keys() - known.keys():
            raise unknown_name(f"{self._lineup.role} for --bench-python", name, known)
        return [known[name](python) for name, python in pythons.items()]

    def _with_budgets(self, names: list[str]) -> dict[str, tuple[str, str | None]]:
        """Under several budgets a system takes part once for each, by another label."""
        budgets = self._options.budgets
        if len(budgets) < 2 or self._lineup is not LINEUPS["automl"]:
            return {name: (name, None) for name in names}
        return {budget_label(name, budget): (name, budget) for name in names for budget in budgets}

    def _loader(self, name: str) -> Callable[[], Dataset]:
        if name in self._files:
            return self._files[name]
        if name in self._own_datasets:
            return lambda: self._own_datasets[name]
        if ":" not in name and name not in known_names():
            raise unknown_name("dataset", name, [*self._files, *self._own_datasets, *known_names()])
        check_name(name)
        return partial(load_dataset, name, **self._columns)

    def _choose_datasets(self) -> tuple[list[str], str]:
        options, panels = self._options, self._lineup.panels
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
        if panel not in panels:
            raise unknown_name("panel", panel, panels)
        _by_name(self._own_datasets.values(), Dataset, panels[panel])
        own = [] if options.panel else list(self._own_datasets)
        return [*panels[panel], *own], f"{panel} panel{' and your datasets' if own else ''}"

    def _choose_models(self) -> list[str]:
        role, wanted = self._lineup.role, self._wanted_models()
        if wanted is None:
            return [*self._lineup.default_ids, *self._own_models]
        names = as_list(wanted)
        if names == ["all"]:
            return self._known_models()
        if not names:
            raise InputError(f"--bench-{role}s names no {role}")
        for name in names:
            self._check_model(name)
        return names

    def _check_model(self, name: str) -> None:
        if name not in self._known_models():
            if name in self._lineup.foreign:
                raise InputError(
                    f"{name} runs in an environment of its own: install it there, "
                    f"and add --bench-python {name}=ENVIRONMENT"
                )
            raise unknown_name(self._lineup.role, name, self._known_models())
        if reason := self._missing(name):
            raise InputError(reason)

    def _missing(self, name: str) -> str | None:
        library, extra = self._lineup.missing_library(name), self._lineup.extra
        return library and f"{name} needs {library}, which comes with the `{extra}` extra"


def _by_name(items: Iterable[Any], kind: type, taken: Iterable[str]) -> dict[str, Any]:
    hook, named = f"pytest_hugiml_{kind.__name__.lower()}s", {}
    for item in items:
        if not issubclass(type(item), kind):
            raise InputError(f"{hook} must return hugiml.{kind.__name__} objects, not {item!r}")
        if item.name in named or item.name in taken:
            raise InputError(f"{hook}: the name {item.name!r} is taken; choose another")
        named[item.name] = item
    return named
