"""What an AutoML system built, as text. A system may put any JSON into its pipeline."""

from collections.abc import Mapping

from hugiml.json_data import Json

_ORDER = ("learner", "steps", "hyperparameters", "members")


def learner(pipeline: Mapping[str, Json]) -> str:
    return _inline(pipeline.get("learner") or "-")[:60]


def describe(pipeline: Mapping[str, Json]) -> str:
    """A line for each part, and for each member of an ensemble."""
    lines = []
    for name in dict.fromkeys([*_ORDER, *pipeline]):
        value = pipeline.get(name)
        if name == "members" and isinstance(value, list):
            lines += [f"member: {_inline(member)}" for member in value]
        elif value not in (None, "", [], {}):
            lines.append(f"{name}: {_inline(value)}")
    return "\n".join(lines) or "The system did not tell its pipeline."


def _inline(value: Json, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name}={_inline(item, True)}" for name, item in value.items())
        return f"{{{text}}}" if nested else text
    if isinstance(value, list):
        text = ", ".join(_inline(item, True) for item in value)
        return f"[{text}]" if nested else text
    return f"{value:.6g}" if isinstance(value, float) else str(value)
