"""What pytest's terminal shows while cases run: the progress bar, in place of their dots."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pytest

from hugiml.plugin.gate import GATE_ID
from hugiml.run.progress import Meter
from hugiml.words import encodable, printable

Outcome = tuple[str, str, object]  # a report's category, its letter and its word


def write_lines(config: pytest.Config, lines: Iterable[str], **markup: bool) -> None:
    """Print whole lines, wherever pytest has left the cursor."""
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        for line in lines:
            _end_open_line(terminal)
            terminal.write_line(encodable(line, sys.stdout.encoding), **markup)
        terminal.flush()


def fitted(text: str) -> list[str]:
    """Broken between words, so that a name or a path can be copied."""
    return textwrap.wrap(
        encodable(printable(text), sys.stdout.encoding),
        shutil.get_terminal_size((100, 0)).columns,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def as_typed(config: pytest.Config, path: Path) -> Path:
    """From the folder in which the user ran pytest, if it is in there."""
    here = config.invocation_params.dir
    return path.relative_to(here) if path.is_relative_to(here) else path


def _end_open_line(terminal: pytest.TerminalReporter) -> None:
    terminal.ensure_newline()
    # Under -q the terminal does not know that a row of dots is still open.
    if terminal.config.get_terminal_writer().width_of_current_line:
        terminal.write("\n")


class Display:
    """A plugin for as long as `tests` run. Other tests keep their dots."""

    def __init__(self, config: pytest.Config, tests: Iterable[pytest.Item]) -> None:
        self._config = config
        self._terminal: pytest.TerminalReporter | None
        self._terminal = config.pluginmanager.get_plugin("terminalreporter")
        self._waiting = {test.nodeid for test in tests}
        self._ours = frozenset(self._waiting)
        self._lists_tests = config.get_verbosity(pytest.Config.VERBOSITY_TEST_CASES) > 0
        self._held: list[str] = []
        self._is_in_test = self._has_ended = False
        self.count_cases: Callable[[], int] = int
        # A bar would be torn by whatever else is printed while a test runs.
        is_alone = not (
            self._lists_tests
            or config.getoption("setupshow", False)
            or config.getoption("capture", "no") in ("no", "tee-sys")
        )
        redraws = is_alone and self._terminal is not None and sys.stdout.isatty()
        self.meter = Meter(self._say, self._draw if redraws else None, sys.stdout.encoding)

    def end(self, is_last: bool = False) -> None:
        """Put the closing line in the bar's place. After the last test, pytest adds its 100%."""
        self.meter.clear()
        if self._has_ended or self._lists_tests or not self._terminal:
            return
        self._has_ended = True
        _end_open_line(self._terminal)
        line = self.meter.ending(self.count_cases()) + ("" if is_last else "\n")
        self._terminal.write(line, flush=True, red=self.meter.n_failed > 0)

    def _say(self, line: str) -> None:
        if self._lists_tests and self._is_in_test:  # its own line is open, and says what runs
            self._held = [line]
            return
        with self._uncaptured():
            write_lines(self._config, [line])

    def _draw(self, text: str) -> None:
        # Not through pytest's writer, which would add up the widths of all the redrawn bars.
        with self._uncaptured():
            print(text, end="", flush=True)

    def _uncaptured(self) -> AbstractContextManager[None]:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        terminal = self._terminal
        if terminal is None or item.nodeid not in self._ours:
            self.meter.clear()
            return (yield)
        if not self._lists_tests:
            _end_open_line(terminal)
        self._is_in_test, terminal.showfspath = True, False
        try:
            result = yield
        finally:
            self._is_in_test, terminal.showfspath = False, None
        write_lines(self._config, self._held)
        self._held = []
        self._waiting.discard(item.nodeid)
        if not self._waiting:
            self.end(is_last=nextitem is None)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Outcome, Outcome]:
        category, letter, word = yield
        return category, "" if self._is_in_test else letter, word

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and report.when != "teardown" and report.nodeid in self._ours:
            self.meter.n_failed += report.nodeid != GATE_ID

    def pytest_enter_pdb(self) -> None:
        self.meter.clear()
