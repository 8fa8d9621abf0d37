from types import SimpleNamespace

import pytest

from hugiml.run import progress
from hugiml.run.progress import Meter, Status, status_of


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "monotonic", lambda: now.seconds)
    return now


def case(dataset, share, is_running=False, is_stored=False):
    job = None if is_stored else SimpleNamespace(is_running=is_running, cost=1.0)
    identity = SimpleNamespace(dataset=dataset, model="m")
    return SimpleNamespace(identity=identity, share_done=share, job=job)


def test_the_time_left_follows_the_pace_so_far(clock):
    said = []
    meter = Meter(said.append)
    for clock.seconds, status in [
        (9, Status(0, 60)),
        (40, Status(1, 60, ["a on b"], cost_done=5, cost_left=95)),
        (60, Status(9, 60, ["a on b", "c on d"], cost_done=25, cost_left=75)),
    ]:
        meter.update(lambda status=status: status, is_news=True)
    assert said == ["1/60 cases, 40 s: a on b", "9/60 cases, 60 s, ~3 min left: a on b +1"]


@pytest.mark.parametrize(("seconds", "most"), [(100, 4), (3600, 20)])
def test_a_log_gets_few_lines_and_is_never_silent_for_long(clock, seconds, most):
    times = [0]
    meter = Meter(lambda line: times.append(clock.seconds))
    for clock.seconds in range(seconds):
        meter.update(lambda: Status(1, 2))
    assert len(times) - 1 <= most
    assert max(b - a for a, b in zip(times, [*times[1:], seconds], strict=True)) <= 300


@pytest.mark.parametrize("columns", [1, 20, 80, 200])
def test_the_bar_stays_on_one_line_and_is_wiped(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    drawn = []
    meter = Meter(pytest.fail, drawn.append)
    meter.update(lambda: Status(3, 6, ["{bar} \x1b[2J\n" + "long" * 30]))
    meter.clear()
    bar, wiping = drawn
    assert (bar[0], bar[1:].isprintable(), len(bar) - 1 <= columns) == ("\r", True, True)
    assert wiping == f"\r{' ' * (len(bar) + 1)}\r"


def test_a_closed_terminal_does_not_stop_the_run():
    tried = []

    def gone(text):
        tried.append(text)
        raise OSError

    meter = Meter(gone, gone)
    meter.update(lambda: Status(0, 1))
    meter.clear()
    assert len(tried) == 2


def test_the_status_counts_stored_unforeseen_and_repeated_cases():
    efforts = {("stored", "m"): [5.0], ("twice", "m"): [2.0, 2.0], ("later", "m"): [3.0]}
    running = case("unforeseen", 0.5, is_running=True)
    started = [case("stored", 1, is_stored=True), case("twice", 1), running]
    expected = Status(2, 5, ["m on unforeseen"], begun=0.5, cost_done=2.5, cost_left=5.5)
    assert status_of(efforts, started, running) == expected
