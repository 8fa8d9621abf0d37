"""The chosen pipeline as plain data. Its names are only ever looked up in our own tables."""

import json
from dataclasses import asdict, dataclass
from typing import TypeVar, cast

from hugiml.columns import check_task
from hugiml.errors import InputError, unknown_name
from hugiml.kgpip import spaces
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.losses import Loss
from hugiml.kgpip.pipelines import STEPS, PipelineSpec
from hugiml.kgpip.plain import JsonObject
from hugiml.kgpip.table import ReadingBounds

Kind = TypeVar("Kind")
Number = TypeVar("Number", int, float)

FORMAT = 1
_MOST_MEMBERS = 100
_CALIBRATION_RANGES = {
    "power": (0.1, 10),
    "smoothing": (0, 1),
    "slope": (0.1, 10),
    "shift": (-1e6, 1e6),
    "floor": (-1e150, 1e150),
}
# The first pipelines of format 1 lack these fields.
_OPTIONAL: JsonObject = {"metric": "", "loss": "squared", "calibration": {}}
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "a boolean"}


@dataclass(frozen=True)
class EnsembleDescription:
    task: str
    seed: int
    reading: ReadingBounds
    members: list[tuple[PipelineSpec, float]]  # heaviest first
    factors: dict[str, float]  # by class
    metric: str  # its name; empty if the pipeline does not say
    loss: Loss
    calibration: Calibration  # all but its factors

    def data(self) -> JsonObject:
        return {
            "format": FORMAT,
            "task": self.task,
            **self.members[0][0].described(),
            "members": [spec.described() | {"weight": w} for spec, w in self.members],
            "thresholds": dict(self.factors),
            "metric": self.metric,
            "loss": self.loss,
            "calibration": {name: getattr(self.calibration, name) for name in _CALIBRATION_RANGES},
            "reading": asdict(self.reading),
            "seed": self.seed,
        }


def decoded(source: str | bytes | JsonObject) -> object:
    try:
        return json.loads(source) if isinstance(source, str | bytes) else source
    except (ValueError, RecursionError) as error:
        raise InputError(f"the pipeline is not JSON: {error}") from None


def parse(given: object) -> EnsembleDescription:
    if (version := _field(given, "format", int)) != FORMAT:
        raise InputError(f"the pipeline has format {version}, and this version reads {FORMAT}")
    data = _OPTIONAL | cast(JsonObject, given)
    task, members = _field(data, "task", str), _field(data, "members", list)
    check_task(task)
    if not 1 <= len(members) <= _MOST_MEMBERS:
        raise InputError(f"the pipeline needs 1 to {_MOST_MEMBERS} members, not {len(members)}")
    reading, factors = _field(data, "reading", dict), _field(data, "thresholds", dict)
    return EnsembleDescription(
        task,
        _field(data, "seed", int) % 2**30,
        ReadingBounds(
            _positive(_field(reading, "most_columns", int), "most_columns"),
            _positive(_field(reading, "most_characters", int), "most_characters"),
            _field(reading, "letter_grams", bool),
        ),
        [(_spec(member), _positive(member.get("weight"), "weight")) for member in members],
        {label: _positive(factor, "threshold") for label, factor in factors.items()},
        _field(data, "metric", str),
        _loss(_field(data, "loss", str), task),
        _calibration(_field(data, "calibration", dict)),
    )


def _loss(name: str, task: str) -> Loss:
    suited: tuple[Loss, ...] = ("squared", "absolute" if task == "regression" else "log")
    if name not in suited:
        raise unknown_name(f"{task} loss", name, suited)
    return suited[suited.index(name)]


def _calibration(given: dict[str, float]) -> Calibration:
    for name, value in given.items():
        if name not in _CALIBRATION_RANGES:
            raise unknown_name("part of a calibration", str(name), _CALIBRATION_RANGES)
        low, high = _CALIBRATION_RANGES[name]
        is_unset = name == "floor" and value is None
        if not is_unset and (type(value) not in (int, float) or not low <= value <= high):
            raise InputError(f"the pipeline's {name} must be from {low} to {high}, not {value!r}")
    return Calibration(**given)


def _spec(member: object) -> PipelineSpec:
    learner, steps = _field(member, "learner", str), _field(member, "steps", list)
    if learner not in spaces.SPACES:
        raise unknown_name("learner", learner, spaces.SPACES)
    for step in map(str, steps):
        if step not in STEPS:
            raise unknown_name("step", step, STEPS)
    space, settings = spaces.SPACES[learner], _field(member, "hyperparameters", dict)
    for name, value in settings.items():
        if name not in space:
            raise unknown_name(f"{learner} hyperparameter", str(name), space)
        if not space[name].allows(value):
            raise InputError(f"{learner}'s {name} must be {space[name]}, not {value!r}")
    return PipelineSpec(tuple(steps), learner, spaces.completed(learner, settings))


def _field(data: object, name: str, kind: type[Kind]) -> Kind:
    if not isinstance(data, dict) or type(data.get(name)) is not kind:
        raise InputError(f"the pipeline needs {name!r}, as {_KINDS[kind]}")
    return data[name]


def _positive(value: Number, name: str) -> Number:
    if type(value) not in (int, float) or not 0 < value < 1e12:
        raise InputError(f"the pipeline's {name} must be a positive number, not {value!r}")
    return value
