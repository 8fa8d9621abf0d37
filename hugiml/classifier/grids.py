"""The tuning grids, each as (constructor arguments, parameter grid)."""

from typing import Any

Grid = tuple[dict[str, Any], dict[str, list[Any]]]

# They share one teacher and one path. The first wins ties, which are common on small tables.
_PENALTIES = {"penalty": [0.5, 0.25]}

FULL: Grid = ({}, _PENALTIES)
PATTERNS_ONLY: Grid = ({"patterns_only": True}, _PENALTIES)
PUBLISHED: Grid = (
    {"method": "published"},
    {"max_length": [1, 2], "top_k": [50, 100], "min_gain": [0.01, 0.001]},
)
