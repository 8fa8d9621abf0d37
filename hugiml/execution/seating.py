"""Which of the waiting jobs start next, and on which slots."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from hugiml.execution.jobs import Job

# More short jobs at once would end faster than the client could replace them.
MOST_EARLY_JOBS = 12


class Slot(NamedTuple):
    """Room for one call at a time."""

    worker: str
    thread: int

    @property
    def host(self) -> str:
        return self.worker.rpartition(":")[0]


def on_fullest_host(slots: list[Slot]) -> list[Slot]:
    """The most of these slots that share a machine, as the cores of one step must."""
    [(host, _)] = Counter(slot.host for slot in slots).most_common(1)
    return [slot for slot in slots if slot.host == host]


def urgency(job: Job, is_awaited: bool) -> tuple[float, ...]:
    """The key by which waiting jobs are sorted.

    After the early ones come those that only some slots can serve, or several at once. Then comes
    the job that is waited for, and then the longest, so that the workers finish together.
    """
    if job.is_early:
        return 0, job.cost
    return 1, not job.resources, -job.workers, not is_awaited, -job.cost


def _rationed(waiting: Iterable[Job], n_early: int) -> Iterator[Job]:
    """The jobs in their order, but with the early ones that there is no room for at the end."""
    put_off = []
    for job in waiting:
        n_early += job.is_early
        if job.is_early and n_early > MOST_EARLY_JOBS:
            put_off.append(job)
        else:
            yield job
    yield from put_off


@dataclass(frozen=True)
class Staff:
    """The workers that are there now."""

    slots: list[Slot] = field(default_factory=list)
    # The Dask resources of each worker. None on a cluster that we started: its machine is taken
    # to have what a job asks for, and jobs that ask for the same resource take turns.
    resources: Mapping[str, Mapping[str, float]] | None = None

    def could_serve(self, job: Job) -> bool:
        """Whether it could start if no other job were running."""
        return not job.resources or bool(self._leads(job, {}))

    def seat(
        self, waiting: Iterable[Job], seated: Mapping[Job, list[Slot]]
    ) -> Iterator[tuple[Job, list[Slot]]]:
        """The jobs that can start, in their order. A job's first slot has its resources."""
        seated, passed_over = dict(seated), set()
        held = {slot for slots in seated.values() for slot in slots}
        free = [slot for slot in self.slots if slot not in held]
        for job in _rationed(waiting, sum(job.is_early for job in seated)):
            if not free:
                return
            if (needs := (job.workers, job.cores, *job.resources.items())) in passed_over:
                continue
            slots, is_enough = (self._with_resources if job.resources else self._plain)(
                job, free, seated
            )
            free = [slot for slot in free if slot not in slots]
            if is_enough:
                seated[job] = slots
                yield job, slots
            else:
                passed_over.add(needs)

    def _plain(
        self, job: Job, free: list[Slot], seated: Mapping[Job, list[Slot]]
    ) -> tuple[list[Slot], bool]:
        """The slots to give the job or to keep free for it, and whether they are enough."""
        shares_host = job.cores > 1
        width = min(job.workers, len(on_fullest_host(self.slots) if shares_host else self.slots))
        usable = on_fullest_host(free) if shares_host else free
        if width <= len(usable):
            return usable[:width], True
        # Unless a job that is as wide will make room, narrower ones would keep it waiting for ever.
        return [] if any(len(slots) >= width for slots in seated.values()) else free, False

    def _with_resources(
        self, job: Job, free: list[Slot], seated: Mapping[Job, list[Slot]]
    ) -> tuple[list[Slot], bool]:
        best: list[Slot] = []
        for lead in self._leads(job, seated):
            others = [slot for slot in free if slot.host == lead.host and slot != lead]
            slots = [*([lead] if lead in free else []), *others[: job.workers - 1]]
            if len(slots) == job.workers:
                return slots, True
            best = max(best, slots, key=len)
        return best, False

    def _leads(self, job: Job, seated: Mapping[Job, list[Slot]]) -> list[Slot]:
        """The slots whose worker has the job's resources to spare, on a machine that holds it."""
        sizes = Counter(slot.host for slot in self.slots)
        roomy = [slot for slot in self.slots if sizes[slot.host] >= job.workers]
        if self.resources is None:
            is_taken = any(job.resources.keys() & other.resources.keys() for other in seated)
            return [] if is_taken else roomy
        spare = {worker: Counter(amounts) for worker, amounts in self.resources.items()}
        for other, slots in seated.items():
            if slots:
                spare[slots[0].worker].subtract(other.resources)
        return [
            slot
            for slot in roomy
            if all(spare[slot.worker][name] >= amount for name, amount in job.resources.items())
        ]
