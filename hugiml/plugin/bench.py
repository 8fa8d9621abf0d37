"""Drives a session from pytest. It is registered only where there are benchmark cases or a gate."""

import shlex
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn

import pytest

from hugiml.data import Dataset, NotSupplied
from hugiml.errors import InputError
from hugiml.execution.jobs import EngineError
from hugiml.options import Options
from hugiml.plugin import arguments, items, order, repeats, timings
from hugiml.plugin.display import Display, as_typed, fitted, write_lines
from hugiml.plugin.gate import GATE_ID, GateTest
from hugiml.plugin.lookahead import Lookahead
from hugiml.protocol import Contestant, Protocol, all_protocols
from hugiml.results.records import Run
from hugiml.run.configuration import project_options
from hugiml.run.engines import Venue
from hugiml.run.selection import Selection
from hugiml.run.session import Session
from hugiml.run.study import OwnParts, Study
from hugiml.words import listing

if TYPE_CHECKING:
    from hugiml.gate.verdict import Verdict


class Bench:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._usage_error: InputError | None = None
        self._collected: list[pytest.Item] = []
        self._tests: list[pytest.Item] = []
        self._unfinished: set[str] = set()
        self._session: Session | None = None
        self._other_protocol: Protocol | None = None  # if any test has it
        self._closing_lines: list[str] = []
        self._shows_gate = False

    @cached_property
    def _own(self) -> OwnParts:
        hook = self._config.hook
        return OwnParts(
            lambda protocol: _joined(getattr(hook, f"pytest_hugiml_{protocol.noun}s")()),
            _joined(hook.pytest_hugiml_datasets()),
            _joined(hook.pytest_hugiml_metrics()),
        )

    @cached_property
    def study(self) -> Study:
        # Not pytest's root, which moves when an option's value is a path outside the project.
        here = self._config.invocation_params.dir
        given = Options.of(arguments.given(self._config))
        return Study.of(given, self._own, here, project_options(here))

    @property
    def session(self) -> Session:
        assert self._session is not None
        return self._session

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            study = self.study
        except InputError as error:
            self._usage_error = error  # raised here, it would show as a broken test file
            return
        protocol = items.protocol_used(metafunc) or study.protocol
        try:
            selection = self._selection_for(protocol)
        except InputError:  # the options are meant for the other protocol, so this test is skipped
            return
        choices = {"dataset": selection.dataset_names, protocol.noun: selection.labels}
        for name, values in choices.items():
            ours = f"hugiml_{name}" in metafunc.fixturenames
            if ours and name not in items.parametrized_by_marks(metafunc):
                metafunc.parametrize(name, values, indirect=True)

    def _selection_for(self, protocol: Protocol) -> Selection:
        study, own = self.study, self._own
        if protocol is study.protocol:
            return study.selection
        return Selection(study.options, own.datasets, own.contestants(protocol), protocol)

    def dataset(self, name: str, test: pytest.Item) -> Dataset:
        selection = self.study.selection
        if dataset := selection.available(name):
            return dataset
        error = selection.unavailable[name]
        _, label = items.case_names(test) or (name, "*")
        self.skip(name, label, str(error), fail=not isinstance(error, NotSupplied))

    def contestant(self, label: str, dataset: Dataset) -> Contestant:
        if reason := self.study.skip_reason(label, dataset):
            self.skip(dataset.name, label, reason)
        return self.study.selection.contestant(label, dataset.task)

    def skip(self, dataset: str, label: str, reason: str, fail: bool = False) -> NoReturn:
        if self._session:
            self._session.skip(dataset, label, reason)
        if fail:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)

    def is_for_other_protocol(self, test: object) -> bool:
        """Such a test is not collected. If the user named its file, it is skipped instead."""
        if self._usage_error or not isinstance(test, pytest.Item):
            return False
        protocol = items.protocol_used(test)
        if protocol is None or protocol is self.study.protocol:
            return False
        self._other_protocol = protocol
        return True

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if self._usage_error or not (protocol := items.protocol_used(item)):
            return
        if protocol is not self.study.protocol:
            item.add_marker(pytest.mark.skip(reason=protocol.how_to_ask))
        elif items.runs_cases(item):
            item.add_marker(timings.mark(protocol))
            self._collected.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            if self._usage_error:
                raise self._usage_error
            is_gated = self.study.baseline is not None
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        # The standard test goes first, so that it is the one to use the models' plain names.
        session.items.sort(key=items.is_own_test)
        ours = set(self._collected)
        self._tests = [item for item in session.items if item in ours]
        self._unfinished = {test.nodeid for test in self._tests}
        if is_gated:
            session.items.append(GateTest.of(session, self._verdict))

    def pytest_report_collectionfinish(self, items: list[pytest.Item]) -> list[str]:
        if not self._tests:
            is_idle = all(map(self.is_for_other_protocol, items))
            return [self._other_protocol.how_to_ask] if is_idle and self._other_protocol else []
        selection = self.study.selection
        datasets = f"{selection.description} ({len(selection.dataset_names)})"
        return fitted(f"hugiml-bench: {datasets} × {listing(selection.labels, 12)}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        config = self._config
        dry = config.option.collectonly or config.option.setuponly or hasattr(config, "workerinput")
        if self._tests and not dry:
            try:
                self._open(session.items)
            except (InputError, EngineError, OSError) as error:
                raise pytest.UsageError(str(error)) from None
            if order.may_reorder(config):
                config.pluginmanager.register(
                    order.Reordering(session.items, self.session, self.lookahead)
                )
        return (yield)

    def _open(self, selected: list[pytest.Item]) -> None:
        config = self._config
        cases = list(filter(None, map(items.case_names, self._tests)))
        modules = [
            *(test.module for test in self._tests if isinstance(test, pytest.Function)),
            *(
                plugin
                for name, plugin in config.pluginmanager.list_name_plugin()
                if isinstance(plugin, ModuleType) and name.endswith("conftest.py")
            ),
        ]
        gates = (test for test in selected if isinstance(test, GateTest))
        self._display = display = Display(config, [*self._tests, *gates])
        session = Session(self.study, display.meter)
        config.add_cleanup(session.close)
        try:
            session.open(cases, Venue(config.getoption("dask"), set(modules)))
        finally:
            display.meter.clear()  # or an error would be printed on the bar's line
        display.count_cases = lambda: len(session.run.cases)
        config.pluginmanager.register(display, "hugiml-display")
        self._session = session
        self.lookahead = Lookahead(session, self._tests)
        session.deselect(self._left_out(cases))
        engine = f"Engine: {session.run.engine}. Folder: {as_typed(config, self.study.folder)}"
        write_lines(config, [line for text in (engine, *session.notes) for line in fitted(text)])

    def _left_out(self, selected: list[items.Names]) -> list[items.Names]:
        """The cases whose tests the user chose not to run."""
        config, baseline = self._config, self.study.baseline
        tests = set(self._collected).difference(self._tests)
        names = set(filter(None, map(items.case_names, tests)))
        # With --lf, or with tests named one by one, pytest never collects the others.
        picks_tests = config.getoption("lf", False) or any("::" in word for word in config.args)
        ids = set(map(items.test_id, tests))
        for case in baseline.cases if baseline else ():
            # Only the baseline knows what a user's own test would have asked for.
            if picks_tests or case.test_id in ids:
                names.add((case.dataset, case.model))
        return sorted(names.difference(selected))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._unfinished.discard(nodeid)

    def _verdict(self) -> "Verdict | None":
        complete = not self._unfinished
        if self._session is None:
            return self.study.verdict(Run(self.study.protocol.name, complete=complete))
        return self.study.verdict(self._session.whole_run(complete)[0])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._session is None:
            return
        from hugiml.plugin.closing import finish

        complete = not self._unfinished
        with suppress(OSError):  # a closed terminal must not cost the run
            self._display.end()
        try:
            self._closing_lines = finish(self._session, complete, self._config, self._tests)
            self._shows_gate = True
        except OSError as error:
            self._closing_lines, complete = (
                [f"The run's files could not be written: {error}"],
                False,
            )
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if not complete:
            self._closing_lines.append(f"Resume with: {self._resume_command()}")

    def _resume_command(self) -> str:
        options = self.study.options
        added = [] if options.dir else [f"--bench-dir={self.study.folder}"]
        added += [] if options.resume else ["--bench-resume"]
        # `python -m` puts the current folder on the path, and the user's imports may need that.
        is_module = Path(sys.argv[0]).parts[-2:] == ("pytest", "__main__.py")
        program = ["python", "-m", "pytest"] if is_module else ["pytest"]
        return shlex.join([*program, *self._config.invocation_params.args, *added])

    # First, because pytest-benchmark's own gate raises from its summary.
    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._closing_lines:
            terminalreporter.write_sep("=", f"{self.study.protocol.noun} comparison")
            write_lines(self._config, self._closing_lines)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_of_gate(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None]:
        """The gate's findings are printed with the comparison, and not also as a failure."""
        failed = terminalreporter.stats.get("failed", []) if self._shows_gate else []
        for position, report in enumerate(failed):
            if report.nodeid == GATE_ID:
                failed[position] = repeats.shown_as(report, ["Its findings are below."])
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_benchmark_group_stats(
        self, benchmarks: list[dict]
    ) -> Generator[None, object, object]:
        if not timings.is_wanted(self._config):
            ours = [timings.group(protocol) for protocol in all_protocols()]
            benchmarks[:] = (entry for entry in benchmarks if entry["group"] not in ours)
        return (yield)


def _joined(answers: list) -> list:
    """The hooks' answers, each of which is a list or a single object."""
    return [item for one in answers for item in (one if isinstance(one, Iterable) else [one])]
