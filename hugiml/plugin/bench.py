"""The plugin's state, registered only in a session that has benchmark cases or a gate."""

import shlex
from collections.abc import Generator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from hugiml.data import Dataset, NotSupplied
from hugiml.errors import InputError
from hugiml.execution.jobs import EngineError
from hugiml.plugin import arguments, items, timings
from hugiml.plugin.gate import Gate
from hugiml.plugin.lookahead import Lookahead
from hugiml.results.checkpoints import recall
from hugiml.results.records import Run
from hugiml.run.folder import choose_folder
from hugiml.run.lineups import Contestant
from hugiml.run.options import Options
from hugiml.run.selection import Selection
from hugiml.run.session import RunSession

if TYPE_CHECKING:
    from hugiml.run.runner import Runner

_WHY_SKIPPED = {
    "automl": "AutoML cases run only when --bench-budget is given, such as --bench-budget 30s",
    "nested_cv": "--bench-budget makes this an AutoML run, and a run has one protocol",
}


class Bench:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # Not pytest's root, which moves when an option's value is a path outside the project.
        self._here = config.invocation_params.dir
        self._usage_error: InputError | None = None
        self._collected: list[pytest.Item] = []
        self._tests: list[pytest.Item] = []
        self._unfinished: set[str] = set()
        self._session: RunSession | None = None
        self._gate: Gate | None = None
        self._closing_lines: list[str] = []
        self._selection_for = cache(self._select)

    @cached_property
    def _folder(self) -> Path:
        return choose_folder(Options(**arguments.given(self._config)), self._here)

    @cached_property
    def _options(self) -> Options:
        options = Options(**arguments.given(self._config))
        if options.resume:
            options = options.continuing(recall(self._folder, "options"))
        options.check()
        return options

    @cached_property
    def _own_datasets(self) -> list[Dataset]:
        return _listed(self._config.hook.pytest_hugiml_datasets())

    def _select(self, protocol: str) -> Selection:
        models = getattr(self._config.hook, f"pytest_hugiml_{items.ROLES[protocol]}s")()
        return Selection(self._options, self._own_datasets, _listed(models), protocol)

    @property
    def selection(self) -> Selection:
        return self._selection_for(self._options.protocol)

    @property
    def runner(self) -> "Runner":
        assert self._session is not None
        return self._session.runner

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            active = self.selection
        except InputError as error:
            self._usage_error = error  # raised here, it would show as a broken test file
            return
        protocol = items.protocol_of(metafunc)
        try:
            selection = self._selection_for(protocol) if protocol else active
        except InputError:  # the options are meant for the other protocol, so this test is skipped
            return
        role = items.ROLES[protocol or self._options.protocol]
        choices = {"dataset": selection.dataset_names, role: selection.model_names}
        for name, values in choices.items():
            ours = f"hugiml_{name}" in metafunc.fixturenames
            if ours and name not in items.parametrized_by_marks(metafunc):
                metafunc.parametrize(name, values, indirect=True)

    def dataset(self, name: str, test: pytest.Item) -> Dataset:
        if dataset := self.selection.available(name):
            return dataset
        error = self.selection.unavailable[name]
        _, model = items.case_names(test) or (name, "*")
        self.skip(name, model, str(error), fail=not isinstance(error, NotSupplied))

    def model(self, name: str, dataset: Dataset) -> Any:
        if reason := self.selection.skip_reason(name, dataset.task):
            self.skip(dataset.name, name, reason)
        return self.selection.model(name, dataset.task)

    def skip(self, dataset: str, model: str, reason: str, fail: bool = False) -> NoReturn:
        if self._session:
            self.runner.run.skipped.append({"dataset": dataset, "model": model, "reason": reason})
        if fail:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)

    def show_progress(self, line: str) -> None:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if capture is None:
            return self._show([line])
        with capture.global_and_fixture_disabled():
            self._show([line])

    def _show(self, lines: list[str]) -> None:
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            for line in lines:
                # Under -q the terminal does not know that a row of dots is still open.
                terminal.ensure_newline()
                if self._config.get_terminal_writer().width_of_current_line:
                    terminal.write("\n")
                terminal.write_line(line)
            terminal.flush()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if self._usage_error or not (protocol := items.protocol_of(item)):
            return
        if protocol != self._options.protocol:
            item.add_marker(pytest.mark.skip(reason=_WHY_SKIPPED[protocol]))
        elif items.runs_cases(item):
            item.add_marker(timings.mark(protocol))
            self._collected.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            if self._usage_error:
                raise self._usage_error
            if self._options.baseline:
                self._gate = Gate(Path(self._options.baseline), self._here)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        # The standard test goes first, so that it is the one to use the models' plain names.
        session.items.sort(key=items.is_own_test)
        ours = set(self._collected)
        self._tests = [item for item in session.items if item in ours]
        self._unfinished = {test.nodeid for test in self._tests}
        if self._gate:
            session.items.append(self._gate.as_test(session, self._run_so_far))

    def pytest_report_collectionfinish(self) -> list[str]:
        if not self._tests:
            return []
        selection = self.selection
        datasets = f"{selection.description} ({len(selection.dataset_names)})"
        return [f"hugiml-bench: {datasets} × {', '.join(selection.model_names)}"]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        config = self._config
        dry = config.option.collectonly or config.option.setuponly or hasattr(config, "workerinput")
        if self._tests and not dry:
            try:
                self._open()
            except (InputError, EngineError, OSError) as error:
                raise pytest.UsageError(str(error)) from None
        return (yield)

    def _open(self) -> None:
        config = self._config
        cases = list(dict.fromkeys(filter(None, map(items.case_names, self._tests))))
        modules = [
            *(test.module for test in self._tests if isinstance(test, pytest.Function)),
            *(
                plugin
                for name, plugin in config.pluginmanager.list_name_plugin()
                if isinstance(plugin, ModuleType) and name.endswith("conftest.py")
            ),
        ]
        session = RunSession(self._options, self.selection, self._folder)
        config.add_cleanup(session.close)
        session.open(cases, config.getoption("dask"), set(modules), self._here, self.show_progress)
        self._session = session
        self.lookahead = Lookahead(self.runner, self.selection, self._tests)
        self.runner.run.deselected = [{"dataset": d, "model": m} for d, m in self._left_out(cases)]
        self._show([f"Engine: {self.runner.run.engine}. Folder: {self._folder}", *session.notes])

    def _left_out(self, selected: list[items.Names]) -> list[items.Names]:
        """What the user chose not to run, so that the gate does not take it to have vanished."""
        tests = set(self._collected).difference(self._tests)
        names = set(filter(None, map(items.case_names, tests)))
        if self._gate:  # only the baseline knows what a user's own test would have asked for
            names.update(self._gate.cases_of(set(map(items.test_id, tests))))
        return [*self.selection.left_out(), *sorted(names.difference(selected))]

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._unfinished.discard(nodeid)

    def _run_so_far(self) -> Run:
        run = self.runner.run if self._session else Run()
        return replace(run, complete=not self._unfinished)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._session is None:
            return
        self.runner.run.complete = not self._unfinished
        try:
            self._closing_lines = self._write_files(self._session)
        except OSError as error:
            self._closing_lines = [f"The run's files could not be written: {error}"]
            self.runner.run.complete = False
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if not self.runner.run.complete:
            self._closing_lines.append(f"Resume with: {self._resume_command()}")

    def _write_files(self, session: RunSession) -> list[str]:
        from hugiml.report import write_reports
        from hugiml.report.terminal import summary_lines
        from hugiml.results.summary import summarise

        run = session.save()
        summary = summarise(run)
        write_reports(run, summary, session.folder)
        return [
            *summary_lines(run, summary),
            "",
            *(self.runner.reuse_lines() if self._options.resume else ()),
            *(self._gate.conclude(self._run_so_far(), session.folder) if self._gate else ()),
            f"Report: {session.folder / 'report.html'}",
        ]

    def _resume_command(self) -> str:
        added = [] if self._options.dir else [f"--bench-dir={self._folder}"]
        added += [] if self._options.resume else ["--bench-resume"]
        return shlex.join(["pytest", *self._config.invocation_params.args, *added])

    # First, because pytest-benchmark's own gate raises from its summary.
    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._closing_lines:
            terminalreporter.section(f"{items.ROLES[self._options.protocol]} comparison")
            self._show(self._closing_lines)

    @pytest.hookimpl(wrapper=True)
    def pytest_benchmark_group_stats(self, benchmarks: list[Any]) -> Generator[None, Any, Any]:
        if not timings.is_wanted(self._config):
            ours = timings.GROUPS.values()
            benchmarks[:] = (entry for entry in benchmarks if entry["group"] not in ours)
        return (yield)


def _listed(answers: list[Any]) -> list[Any]:
    """The hooks' answers, each of which is a list or a single object."""
    single = Dataset | Contestant
    return list(chain.from_iterable([a] if isinstance(a, single) else a for a in answers))
