"""The tuning grids, each as (constructor arguments, parameter grid)."""

from typing import TypedDict


class FixedArguments(TypedDict, total=False):
    """What both estimators take."""

    patterns_only: bool


# They share one teacher and one path. The first wins ties, which are common on small tables.
_PENALTIES = {"penalty": [0.5, 0.25]}

FULL: tuple[FixedArguments, dict[str, list]] = ({}, _PENALTIES)
PATTERNS_ONLY: tuple[FixedArguments, dict[str, list]] = ({"patterns_only": True}, _PENALTIES)
PUBLISHED: tuple[dict[str, str], dict[str, list]] = (
    {"method": "published"},
    {"max_length": [1, 2], "top_k": [50, 100], "min_gain": [0.01, 0.001]},
)
