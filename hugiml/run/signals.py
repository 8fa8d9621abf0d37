"""CI, SLURM and a closed terminal stop a run by signals, which must act as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM and SIGHUP raise KeyboardInterrupt, once, so that a second cannot spoil the saving.

    A signal that the user has set aside, as `nohup` does, stays as it is.
    """
    ours: list[signal.Signals] = []
    if threading.current_thread() is threading.main_thread():
        known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
        ours = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    stopping = False

    def stop(number: int, _frame: object) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt(signal.Signals(number).name)

    for number in ours:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
