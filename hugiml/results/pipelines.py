"""What an AutoML system built, as text. A system may put any JSON into its pipeline."""

from collections import defaultdict
from collections.abc import Mapping

from hugiml import words
from hugiml.json_data import Json
from hugiml.results.records import Run

_OF_ONE_LEARNER = ("learner", "steps", "hyperparameters")
_LONGEST_NAME = 60
_MOST_NAMED = 8


def are_recorded(run: Run) -> bool:
    return any(fold.pipeline or fold.load_seconds for case in run.cases for fold in case.folds)


def learner(pipeline: Mapping[str, Json]) -> str:
    """Its name; for an ensemble, each kind of learner with its share of the weight."""
    members = _members(pipeline)
    if len(members) < 2:
        return _name(pipeline)
    weights: dict[str, list[Json]] = defaultdict(list)
    for member in members:
        weights[_name(member)].append(member.get("weight"))
    return f"ensemble of {len(members)}: {words.listing(_shares(weights), _MOST_NAMED)}"


def describe(pipeline: Mapping[str, Json]) -> str:
    """A line for each part, and for each member of an ensemble."""
    parts, lines = {**dict.fromkeys([*_OF_ONE_LEARNER, "members"]), **pipeline}, []
    if len(members := _members(pipeline)) > 1:
        lines.append(learner(pipeline))
        # Some systems repeat their heaviest member at the top, where it would pass for the whole.
        if any(all(m.get(key) == parts[key] for key in _OF_ONE_LEARNER) for m in members):
            parts |= dict.fromkeys(_OF_ONE_LEARNER)
    for name, value in parts.items():
        if name == "members" and isinstance(value, list):
            lines += [f"member: {_inline(member)}" for member in value]
        elif value not in (None, "", [], {}):
            lines.append(f"{name}: {_inline(value)}")
    return "\n".join(lines) or "The system did not tell its pipeline."


def _members(pipeline: Mapping[str, Json]) -> list[Mapping[str, Json]]:
    members = pipeline.get("members")
    if not isinstance(members, list):
        return []
    return [member if isinstance(member, dict) else {"learner": member} for member in members]


def _name(pipeline: Mapping[str, Json]) -> str:
    return _inline(pipeline.get("learner") or words.UNKNOWN)[:_LONGEST_NAME]


def _shares(weights: Mapping[str, list[Json]]) -> list[str]:
    """The names, heaviest first and with their shares where every member has a weight."""
    sums = {}
    for name, own in weights.items():
        numbers = [weight for weight in own if isinstance(weight, int | float) and weight >= 0]
        if len(numbers) < len(own):
            return list(weights)
        sums[name] = sum(numbers)
    if len(sums) == 1 or not (total := sum(sums.values())):
        return list(weights)
    return [f"{name} {sums[name] / total:.0%}" for name in sorted(sums, key=lambda n: -sums[n])]


def _inline(value: Json, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name}={_inline(item, True)}" for name, item in value.items())
        return f"{{{text}}}" if nested else text
    if isinstance(value, list):
        text = ", ".join(_inline(item, True) for item in value)
        return f"[{text}]" if nested else text
    return f"{value:.6g}" if isinstance(value, float) else str(value)
