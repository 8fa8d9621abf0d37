"""The chosen pipeline as plain data. Its names are only ever looked up in our own tables."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from hugiml.errors import InputError, unknown_name
from hugiml.kgpip import spaces
from hugiml.kgpip.pipelines import PipelineSpec
from hugiml.kgpip.preprocessors import STEPS
from hugiml.kgpip.table import ReadingBounds
from hugiml.kgpip.target import TASKS

FORMAT = 1
_MOST_MEMBERS = 100
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "a boolean"}


@dataclass(frozen=True)
class EnsembleDescription:
    task: str
    seed: int
    reading: ReadingBounds
    members: list[tuple[PipelineSpec, float]]  # heaviest first
    factors: dict[str, float]  # by class

    def data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "task": self.task,
            **self.members[0][0].described(),
            "members": [spec.described() | {"weight": w} for spec, w in self.members],
            "thresholds": dict(self.factors),
            "reading": asdict(self.reading),
            "seed": self.seed,
        }


def decoded(source: str | bytes | dict[str, Any]) -> Any:
    try:
        return json.loads(source) if isinstance(source, str | bytes) else source
    except (ValueError, RecursionError) as error:
        raise InputError(f"the pipeline is not JSON: {error}") from None


def parse(data: Any) -> EnsembleDescription:
    if (version := _field(data, "format", int)) != FORMAT:
        raise InputError(f"the pipeline has format {version}, and this version reads {FORMAT}")
    task, members = _field(data, "task", str), _field(data, "members", list)
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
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
    )


def _spec(member: Any) -> PipelineSpec:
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


def _field(data: Any, name: str, kind: type) -> Any:
    if not isinstance(data, dict) or type(data.get(name)) is not kind:
        raise InputError(f"the pipeline needs {name!r}, as {_KINDS[kind]}")
    return data[name]


def _positive(value: Any, name: str) -> Any:
    if type(value) not in (int, float) or not 0 < value < 1e12:
        raise InputError(f"the pipeline's {name} must be a positive number, not {value!r}")
    return value
