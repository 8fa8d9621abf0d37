"""Keeps a run's memory to that of its largest table, however many tables it has."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar, cast

from hugiml.data import Dataset
from hugiml.run.scratch import ScratchFolder

T = TypeVar("T")

BUDGET_BYTES = 200 * 2**20
_ALWAYS_HELD = 2  # the dataset in use, and its plan


class Spill:
    """Holds what was used last in memory, and the rest in temporary files. It is thread-safe."""

    def __init__(self) -> None:
        self._held: OrderedDict[int, object] = OrderedDict()  # the least recently used first
        self._sizes: list[int] = []
        self._lock = threading.Lock()

    def keep(self, value: T, dataset: Dataset) -> Callable[[], T]:
        """What gives the value back, or an equal copy. It is about as large as the dataset."""
        with self._lock:
            number = len(self._sizes)
            self._sizes.append(int(dataset.X.memory_usage(deep=True).sum()))
            self._held[number] = value
            self._make_room()
        return cast(Callable[[], T], partial(self._get, number))

    def _get(self, number: int) -> object:
        with self._lock:
            if number not in self._held:
                with self._path(number).open("rb") as file:
                    self._held[number] = pickle.load(file)
            self._held.move_to_end(number)
            self._make_room()
            return self._held[number]

    def _make_room(self) -> None:
        held = self._held
        while len(held) > _ALWAYS_HELD and sum(self._sizes[n] for n in held) > BUDGET_BYTES:
            number = next(iter(held))
            if not self._path(number).exists():
                draft = self._path(number).with_suffix(".draft")
                with draft.open("wb") as file:
                    pickle.dump(held[number], file, pickle.HIGHEST_PROTOCOL)
                draft.replace(self._path(number))
            del held[number]

    def _path(self, number: int) -> Path:
        return self._folder.path / str(number)

    @cached_property
    def _folder(self) -> ScratchFolder:
        return ScratchFolder("tables")
