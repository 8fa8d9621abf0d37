"""The tuning grids, each as (constructor arguments, parameter grid)."""

from typing import Any

Grid = tuple[dict[str, Any], dict[str, list[Any]]]

_PUBLISHED = {"max_length": [1, 2], "top_k": [50, 100], "min_gain": [0.01, 0.001]}

PUBLISHED: Grid = ({"method": "published"}, _PUBLISHED)
FULL: Grid = PUBLISHED
PATTERNS_ONLY: Grid = ({"method": "published", "patterns_only": True}, _PUBLISHED)
