"""What an AutoML system built, as text. A system may put any JSON into its pipeline."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import nan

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
    if (size := len(_members(pipeline))) < 2:
        return _name(pipeline)
    return f"ensemble of {size}: {words.listing(_shares([pipeline]), _MOST_NAMED)}"


def learners(pipelines: Sequence[Mapping[str, Json]]) -> list[str]:
    """A few short lines on what several runs chose. Of ensembles, each learner's mean share."""
    sizes = sorted({max(len(_members(pipeline)), 1) for pipeline in pipelines})
    if max(sizes, default=1) == 1:
        chosen = Counter(map(_name, pipelines))
        return [f"{name} ×{n}" if n > 1 else name for name, n in chosen.items()]
    span = " to ".join(map(str, dict.fromkeys([sizes[0], sizes[-1]])))
    shares = _shares(pipelines)
    if rest := shares[_MOST_NAMED + 1 :]:
        shares[_MOST_NAMED:] = [f"and {len(rest) + 1} more"]
    return [f"{'ensembles' if pipelines[1:] else 'ensemble'} of {span}:", *shares]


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


def _shares(pipelines: Sequence[Mapping[str, Json]]) -> list[str]:
    """Each kind of learner; heaviest first and with its share, where every member has a weight."""
    shares: dict[str, float] = defaultdict(float)
    are_known = True
    for pipeline in pipelines:
        members = _members(pipeline) or [{**pipeline, "weight": 1}]
        given = (member.get("weight") for member in members)
        weights = [w if isinstance(w, int | float) and w >= 0 else nan for w in given]
        are_known = are_known and sum(weights) > 0
        for member, weight in zip(members, weights, strict=True):
            shares[_name(member)] += weight / sum(weights) / len(pipelines) if are_known else 0
    if not are_known or len(shares) == 1:
        return list(shares)
    return [f"{name} {shares[name]:.0%}" for name in sorted(shares, key=lambda n: -shares[n])]


def _inline(value: Json, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name}={_inline(item, True)}" for name, item in value.items())
        return f"{{{text}}}" if nested else text
    if isinstance(value, list):
        text = ", ".join(_inline(item, True) for item in value)
        return f"[{text}]" if nested else text
    return f"{value:.6g}" if isinstance(value, float) else str(value)
