"""A run from start to end: its folder, its engine, and the files that it leaves."""

from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name
from time import monotonic
from types import ModuleType

from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.execution.jobs import Capacity
from hugiml.results import checkpoints
from hugiml.results.records import Run
from hugiml.results.store import load_run, save_run
from hugiml.run.engines import client_versions, start_engine
from hugiml.run.folder import claim_folder, current_commit
from hugiml.run.history import with_earlier_cases
from hugiml.run.options import Options
from hugiml.run.progress import Progress
from hugiml.run.selection import Selection

_RULES = {
    "nested_cv": "hugiml.run.nested_cv:NestedCVRules",
    "automl": "hugiml.run.automl:AutoMLRules",
}


class RunSession:
    def __init__(self, options: Options, selection: Selection, folder: Path) -> None:
        self._options, self._selection, self.folder = options, selection, folder
        self._started = monotonic()
        self._resources = ExitStack()
        self._earlier: Run | None = None

    def open(
        self,
        cases: list[tuple[str, str]],
        dask: bool,
        test_modules: Collection[ModuleType],
        root: Path,
        show: Callable[[str], None],
    ) -> None:
        """Load the tables of the selected cases and wait for the workers. Nothing is fitted."""
        options, selection = self._options, self._selection
        self._resources.callback(claim_folder(self.folder, bool(options.resume)).release)
        with suppress(InputError):  # a new run, or files that the checkpoints will rebuild
            self._earlier = load_run(self.folder)
        if self._earlier and self._earlier.protocol != options.protocol:
            raise InputError(f"{self.folder} holds a run of the other protocol")
        libraries = client_versions(selection.own_models())
        engine = start_engine(options, dask, test_modules, libraries)
        self._engine_resources = self._resources.enter_context(ExitStack())
        self._engine_resources.callback(engine.close)
        # These bring in scikit-learn, which takes seconds that the workers can use to start.
        from hugiml.data.audit import twins
        from hugiml.run.runner import Runner

        rules_class = resolve_name(_RULES[options.protocol])
        datasets = self._load(list(dict.fromkeys(name for name, _ in cases)), show)
        runnable = [
            (d, m)
            for d, m in cases
            if d in datasets and not selection.skip_reason(m, datasets[d].task)
        ]
        capacity = self._as_before(engine.capacity())
        rules = rules_class(options, capacity)
        run = Run(
            protocol=options.protocol,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            selection=selection.description,
            settings=rules.settings,
            rerun_options=options.as_arguments(),
            engine=capacity.description,
            commit=current_commit(root),
            versions={"client": libraries, "workers": capacity.versions},
        )
        checkpoints.remember(self.folder, "options", options.to_remember())
        self.runner = Runner(run, self.folder, engine, rules)
        run.datasets = {name: self.runner.table(d).record() for name, d in datasets.items()}
        for dataset, model in runnable:
            self.runner.expect(datasets[dataset], model)
        self.notes = [f"{name}: {note}" for name, d in run.datasets.items() for note in d.notes]
        self.notes += twins(list(datasets.values()))
        # A run that is killed must not leave its earlier files claiming to be complete.
        save_run(replace(self._earlier, complete=False) if self._earlier else run, self.folder)

    def save(self) -> Run:
        """Stop the workers, and write the run with what earlier sessions add to it."""
        self._engine_resources.close()
        run = replace(self.runner.run, seconds=monotonic() - self._started)
        run = with_earlier_cases(run, self._earlier)
        save_run(run, self.folder)
        return run

    def close(self) -> None:
        self._resources.close()

    def _load(self, names: list[str], show: Callable[[str], None]) -> dict[str, Dataset]:
        datasets, progress = {}, Progress()
        for done, name in enumerate(names):
            if progress.is_due():
                show(progress.report(done, len(names), 0, 0, "tables loaded"))
            if dataset := self._selection.available(name):
                datasets[name] = dataset
        return datasets

    def _as_before(self, capacity: Capacity) -> Capacity:
        """Systems that come after a resume get no more memory than those before it had."""
        before = self._earlier.settings.get("memory_bytes") if self._earlier else None
        return replace(
            capacity, memory_bytes=min(before or capacity.memory_bytes, capacity.memory_bytes)
        )
