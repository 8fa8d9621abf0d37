"""The datasets and models that a run covers. No table is read until it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from hugiml.data import Dataset, NotSupplied, check_name, load_dataset
from hugiml.data.manifest import file_sources
from hugiml.data.sources import known_names
from hugiml.data.suites import SUITE_NAMES
from hugiml.errors import InputError, unknown_name
from hugiml.options import Options, as_list
from hugiml.protocol import Contestant, Protocol, protocol_for
from hugiml.results.records import Entrant
from hugiml.run.spill import Spill

Named = TypeVar("Named", bound=Contestant)


class Selection:
    def __init__(
        self,
        options: Options,
        datasets: Iterable[Dataset] = (),
        contestants: Iterable[Contestant] = (),
        protocol: Protocol | None = None,
    ) -> None:
        """`datasets` and `contestants` are the user's own, which join the defaults.

        Another `protocol` than that of the options serves to list the tests that are skipped.
        """
        self._options = options
        self._protocol = protocol = protocol or protocol_for(options)
        self._catalogue, is_active = protocol.catalogue, protocol is protocol_for(options)
        self._settings = protocol.settings(options)
        self._own_datasets = _by_name(datasets, Dataset, ())
        own = [*contestants, *(self._foreign() if is_active else ())]
        self._own = _by_name(own, protocol.contestant_type, self._catalogue.ids)
        self._files = file_sources(options.data, options.roles) if options.data else {}
        self.spill = Spill()
        self._loaded: dict[str, Callable[[], Dataset]] = {}
        self.shared_contestant = cache(self.contestant)  # for callers that do not change it
        self.unavailable: dict[str, InputError] = {}
        self.dataset_names, self.description = self._choose_datasets()
        budgets = self._settings.budgets
        self.entrants = _entrants(self._known(), budgets)  # by label
        chosen = self._choose_contestants()
        self.labels = list(_entrants(chosen, budgets))
        if is_active and options.control and options.control not in (*chosen, *self.labels):
            raise unknown_name(f"control {protocol.noun}", options.control, self.labels)

    def dataset(self, name: str) -> Dataset:
        """It is read once, so the caller must not change it."""
        if name not in self._loaded:
            dataset = self._loader(name)()
            _ = dataset.fingerprint  # so that a copy from the disk has it too
            self._loaded[name] = self.spill.keep(dataset, dataset)
        return self._loaded[name]()

    def knows(self, name: str) -> bool:
        """Whether the name could be a dataset's. One with a colon names a source."""
        return ":" in name or name in (*self._files, *self._own_datasets, *known_names())

    def available(self, name: str) -> Dataset | None:
        """None for a table that is not supplied, or that a panel cannot download."""
        try:
            return None if name in self.unavailable else self.dataset(name)
        except InputError as error:
            if not (self._options.panel or isinstance(error, NotSupplied)):
                raise
            self.unavailable[name] = error
            return None

    def contestant(self, label: str, task: str) -> Contestant:
        entrant = self.entrants.get(label)
        name = entrant.name if entrant else label
        self._check_name(name)
        found = self._own.get(name) or self._catalogue.build(name, task)
        return self._protocol.as_entrant(found, entrant, self._settings) if entrant else found

    def missing_library(self, label: str) -> str | None:
        """The reason for a skip, where a built-in contestant's library is not installed."""
        name = self.entrants.get(label, Entrant(label)).name
        library, extra = self._catalogue.missing_library(name), self._catalogue.extra
        return library and (
            f"the library {library} is missing; it comes with the `{extra}` extra: "
            f'pip install "PATH_TO_THE_CLONE[{extra}]"'
        )

    def own_contestants(self) -> list[Contestant]:
        names = dict.fromkeys(self.entrants[label].name for label in self.labels)
        return [self._own[name] for name in names if name in self._own]

    def names(self) -> dict[str, list[str]]:
        """Of the datasets and contestants that were chosen, and could be asked for by name."""
        usable = (label for label in self.labels if not self.missing_library(label))
        return {
            "datasets": [name for name in self.dataset_names if name not in self.unavailable],
            "contestants": list(dict.fromkeys(self.entrants[label].name for label in usable)),
        }

    def left_out(self) -> list[tuple[str, str]]:
        """The known datasets and models that the options exclude; "*" stands for all."""
        options, pairs = self._options, []
        if options.panel or options.datasets or options.data:
            panels = (
                name
                for panel, names in self._protocol.panels.items()
                if panel not in SUITE_NAMES or not set(names).isdisjoint(self.dataset_names)
                for name in names
            )
            known = dict.fromkeys([*self._files, *self._own_datasets, *panels])
            pairs += [(d, "*") for d in known if d not in self.dataset_names]
        if self._wanted():
            pairs += [("*", label) for label in self.entrants if label not in self.labels]
        return pairs

    def _known(self) -> list[str]:
        return [*self._catalogue.ids, *self._own]

    def _wanted(self) -> str | None:
        return getattr(self._options, f"{self._protocol.noun}s")

    def _foreign(self) -> list[Contestant]:
        known, pythons = self._catalogue.foreign, self._options.pythons
        if unknown := sorted(pythons.keys() - known.keys()):
            raise unknown_name(f"{self._protocol.noun} for --bench-python", unknown[0], known)
        return [known[name](python) for name, python in pythons.items()]

    def _loader(self, name: str) -> Callable[[], Dataset]:
        if name in self._files:
            return self._files[name]
        if name in self._own_datasets:
            return partial(self._as_asked, self._own_datasets[name])
        if not self.knows(name):
            raise unknown_name("dataset", name, [*self._files, *self._own_datasets, *known_names()])
        check_name(name)
        roles = self._options.roles
        return lambda: self._as_asked(load_dataset(name, drop=roles.drop, keep=roles.keep))

    def _as_asked(self, dataset: Dataset) -> Dataset:
        """With the options that can be said of a table that is built already."""
        roles = self._options.roles
        changes: dict = {}
        if roles.positive is not None and dataset.task == "binary" and not self._options.data:
            changes["positive"] = roles.positive
        if roles.duplicates is not None:
            changes["duplicates"] = roles.duplicates
        return replace(dataset, **changes) if changes else dataset

    def _choose_datasets(self) -> tuple[list[str], str]:
        options, panels = self._options, self._protocol.panels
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

    def _choose_contestants(self) -> list[str]:
        noun, wanted = self._protocol.noun, self._wanted()
        if wanted is None:
            return [*self._catalogue.default_ids, *self._own]
        names = as_list(wanted)
        if names == ["all"]:
            return self._known()
        if not names:
            raise InputError(f"--bench-{noun}s names no {noun}")
        for name in names:
            self._check_name(name)
        return names

    def _check_name(self, name: str) -> None:
        if name not in self._known():
            if name in self._catalogue.foreign:
                raise InputError(
                    f"{name} runs in an environment of its own: install it there, "
                    f"and add --bench-python {name}=ENVIRONMENT"
                )
            raise unknown_name(self._protocol.noun, name, self._known())
        if reason := self.missing_library(name):
            raise InputError(reason)


def _entrants(names: list[str], budgets: dict[str, float]) -> dict[str, Entrant]:
    """Under several budgets a system takes part once for each."""
    seconds: list[float | None] = [*budgets.values()] or [None]
    entrants = (Entrant(name, budget) for name in names for budget in seconds)
    return {entrant.label(budgets): entrant for entrant in entrants}


def _by_name(items: Iterable[object], kind: type[Named], taken: Iterable[str]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for item in items:
        if not isinstance(item, kind):
            hook = f"pytest_hugiml_{kind.__name__.lower()}s"
            raise InputError(f"{hook} must return hugiml.{kind.__name__} objects, not {item!r}")
        if item.name in named or item.name in taken:
            raise InputError(
                f"the {kind.__name__.lower()} name {item.name!r} is taken; choose another"
            )
        named[item.name] = item
    return named
