"""The gate's thresholds, from `[tool.hugiml.gate]` in pyproject.toml."""

from dataclasses import dataclass, fields
from pathlib import Path

from hugiml.errors import InputError, unknown_name
from hugiml.pyproject import project_table


@dataclass(frozen=True)
class Thresholds:
    """`inf` switches a rule off. In a metric with units, a drop is a share of the baseline's."""

    case_drop: float = 0.02  # in one case's score
    consistent_drop: float = 0.002  # in a model's mean score, where the datasets agree on it
    secondary_drop: float = 0.1  # in one of a case's other scores
    alpha: float = 0.01  # for the test of the datasets' agreement
    automl_alpha: float = 0.01  # for each test of a change against the noise of AutoML scores
    time_ratio: float = 2.0
    time_floor_seconds: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 1 if name == "time_ratio" else 0
            if isinstance(value, bool) or not isinstance(value, int | float) or not value >= least:
                raise InputError(f"{name} must be a number of at least {least}, not {value!r}")
            if name.endswith("alpha") and not 0 < value < 1:
                raise InputError(f"{name} must be between 0 and 1, not {value!r}")


def load_thresholds(folder: Path) -> Thresholds:
    """Those of the nearest pyproject.toml at or above the folder, or else the defaults."""
    path, ours = project_table(folder)
    try:
        names = [field.name for field in fields(Thresholds)]
        return Thresholds(**_checked(ours.get("gate", {}), "[tool.hugiml.gate]", names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _checked(table: object, name: str, keys: list[str]) -> dict:
    # A mistyped key would leave a default in force without anyone knowing.
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table")
    for key in table:
        if key not in keys:
            raise unknown_name(f"{name} key", key, keys)
    return table
