"""How far a run has come: one bar that is redrawn on a terminal, and a few lines in a log."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from tqdm import tqdm

from hugiml import words

if TYPE_CHECKING:
    from hugiml.run.cases import Case

_FIRST_LINE_SECONDS = 10
_FEWEST_SECONDS_APART, _MOST_SECONDS_APART = 20, 300
_REDRAW_SECONDS = 0.1
_SETTLED_SECONDS = 600  # after which the start no longer distorts the pace
_MARGIN = 3  # for the echo of Ctrl-C, which must not start a new line


@dataclass(frozen=True)
class Status:
    finished: int
    total: int
    running: Sequence[str] = ()
    noun: str = "case"
    begun: float = 0.0  # the sum of the shares that the unfinished ones have done
    cost_done: float = 0.0
    cost_left: float = 0.0


def status_of(
    efforts: Mapping[tuple[str, str], list[float]],
    started: Iterable["Case"],
    awaited: "Case | None",
) -> Status:
    """`efforts` has the cost of each case that is expected, by dataset and model."""
    by_names = defaultdict(list)
    for case in started:
        by_names[case.identity.dataset, case.identity.model].append(case)
    shares, cost_done, cost_left = [], 0.0, 0.0
    for names in efforts.keys() | by_names.keys():
        cases = by_names[names]
        costs = efforts.get(names) or [case.job.cost if case.job else 0.0 for case in cases]
        latest = cases[-len(costs) :]  # any before them were started on a wrong guess
        for cost, case in zip(costs, latest, strict=False):
            shares.append(min(case.share_done, 1))
            cost_done += cost * shares[-1] if case.job else 0  # a stored case took no time
            cost_left += cost * (1 - shares[-1])
        shares += [0.0] * len(costs[len(latest) :])
        cost_left += sum(costs[len(latest) :])
    running = [c for cases in by_names.values() for c in cases if c.job and c.job.is_running]
    if not running and awaited and awaited.share_done < 1:  # it is about to start
        running = [awaited]
    return Status(
        finished=shares.count(1),
        total=len(shares),
        running=[f"{case.identity.model} on {case.identity.dataset}" for case in running],
        begun=sum(share for share in shares if share < 1),
        cost_done=cost_done,
        cost_left=cost_left,
    )


class Meter:
    """Shows a run's status. `say` prints a line; `draw`, on a terminal, writes text as it is."""

    def __init__(
        self,
        say: Callable[[str], None],
        draw: Callable[[str], None] | None = None,
        encoding: str | None = None,
    ) -> None:
        self._say, self._draw, self._encoding = say, draw, encoding
        self._drawn = 0  # the columns that the bar takes
        self.n_failed = 0
        self.restart()

    @classmethod
    def on_stderr(cls) -> "Meter":
        def write(text: str) -> None:
            print(text, end="", file=sys.stderr, flush=True)

        draw = write if sys.stderr.isatty() else None
        return cls(lambda line: write(f"{line}\n"), draw, getattr(sys.stderr, "encoding", None))

    def restart(self) -> None:
        self._started = monotonic()
        self._due = self._started + (0 if self._draw else _FIRST_LINE_SECONDS)

    def update(self, status: Callable[[], Status], is_news: bool = False) -> None:
        """Show the status if that is due. A bar always shows news, as no tick may follow soon."""
        now = monotonic()
        if now < self._due and not (is_news and self._draw):
            return
        elapsed = now - self._started
        with suppress(OSError):  # a closed terminal must not cost the run
            if self._draw:
                self._due = now + _REDRAW_SECONDS
                self._redraw(self._draw, status(), elapsed)
            else:  # ever rarer, so that a long log stays short
                self._due = now + min(max(elapsed / 2, _FEWEST_SECONDS_APART), _MOST_SECONDS_APART)
                self._say(self._text(status(), elapsed))

    def clear(self) -> None:
        """Take the bar away, so that something else can be printed."""
        if self._draw and self._drawn:
            with suppress(OSError):
                self._draw(f"\r{' ' * (self._drawn + len('^C'))}\r")
            self._drawn = 0

    def ending(self, n_cases: int) -> str:
        failed = f", {self.n_failed:,} failed" if self.n_failed else ""
        return f"{words.count(n_cases, 'case')} in {duration(monotonic() - self._started)}{failed}"

    def _redraw(self, draw: Callable[[str], None], status: Status, elapsed: float) -> None:
        self._drawn = width = max(shutil.get_terminal_size().columns - _MARGIN, 1)
        line = tqdm.format_meter(
            status.finished + status.begun,
            status.total or 1,
            elapsed,
            ncols=width,
            prefix=self._text(status, elapsed).ljust(width),
            ascii=words.encodable("░█", self._encoding),
            bar_format=f"{{bar:{max(width // 7, 1)}}} {{desc}}",
        )
        draw(f"\r{line}")

    def _text(self, status: Status, elapsed: float) -> str:
        parts = [f"{status.finished:,}/{words.count(status.total, status.noun)}"]
        if self.n_failed:
            parts.append(f"{self.n_failed:,} failed")
        parts.append(duration(elapsed))
        # The first cases are the shortest, and their times are mostly imports and compiling.
        has_pace = status.cost_done >= status.cost_left / 9 or elapsed >= _SETTLED_SECONDS
        if has_pace and status.cost_done and status.cost_left:
            parts.append(f"~{duration(elapsed * status.cost_left / status.cost_done)} left")
        if not status.running:
            return ", ".join(parts)
        first, *others = status.running
        more = f" +{len(others)}" if others else ""
        name = words.encodable(words.printable(first), self._encoding)
        return f"{', '.join(parts)}: {name}{more}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
