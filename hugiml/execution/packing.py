"""Turn calls into bytes for another process, which may not have the user's files."""

import io
import marshal
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, replace
from types import CodeType, ModuleType

import cloudpickle

from hugiml.execution.jobs import Job, Step
from hugiml.execution.measure import Reply
from hugiml.resources import Resources


@dataclass(frozen=True)
class Call:
    """One step, or with `step` None the warm-up alone. Only a sandbox opens the bytes."""

    table_key: str
    recipe: bytes  # with the warm-up and the process-wide settings
    step: bytes | None
    time_left: float | None
    isolated_bytes: int | None = None
    cores: int = 1


@dataclass(frozen=True)
class Batch:
    """Calls of one job, which a slot makes one after the other."""

    calls: list[Call]
    report_seconds: float  # after which finished steps are reported, though others are left
    joins: bool  # the first call was begun for the batch before
    resources: Resources


@dataclass(frozen=True)
class Report:
    """How far a batch has come."""

    replies: list[Reply]  # to its first calls
    is_busy: bool = False  # the call after those has begun, and the next batch must join it
    seconds: float = 0.0  # since its warm-up ended


@dataclass(frozen=True)
class Limit:
    """What an isolated step tells its sandbox as it enters a phase."""

    pid: int
    start: float  # by the machine's monotonic clock
    seconds: float
    complaint: str
    so_far: bytes | None


def pack_recipe(job: Job, by_value: Iterable[ModuleType]) -> bytes:
    """What the modules in `by_value` define is sent whole, rather than by its name."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = {module for module in by_value if module.__name__ not in registered}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        buffer = io.BytesIO()
        _CodePickler(buffer).dump((job.recipe, job.warm_up, job.ambient))
        return buffer.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def pack_table(job: Job) -> bytes:
    return pickle.dumps(job.table(), pickle.HIGHEST_PROTOCOL)


def pack_call(job: Job, recipe: bytes, step: Step | None) -> Call:
    if step is None:
        return Call(job.table_key, recipe, None, None)
    packed = pickle.dumps((step.function, job.arguments(step)))
    return Call(job.table_key, recipe, packed, job.time_left(), job.isolated_bytes, job.cores)


def unpack_reply(reply: Reply) -> Reply:
    packed = reply.value
    return replace(reply, value=pickle.loads(packed) if isinstance(packed, bytes) else None)


class _CodePickler(cloudpickle.Pickler):
    def reducer_override(self, obj: object) -> object:
        # cloudpickle drops file names, without which a traceback cannot show the user's lines.
        if isinstance(obj, CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)
