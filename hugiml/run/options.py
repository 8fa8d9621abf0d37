"""The `--bench-*` options, checked, and filled in from the run that is being resumed."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hugiml.errors import InputError

_TABLE_ROLES = ("target", "task", "group", "time")
_SOURCES = ("panel", "datasets", "data", *_TABLE_ROLES, "drop", "keep")
_FOLDS = ("outer_folds", "inner_folds", "repeats", "seed")
_DEFINING = (*_SOURCES, "models", "control", *_FOLDS, "budget", "systems", "runs", "python")
_NESTED_CV_ONLY = ("models", "outer_folds", "inner_folds", "repeats", "timeout")
_MOST_RUNS = 1000
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Options:
    """None means not given. `outer_folds` is `--bench-outer-folds`."""

    panel: str | None = None
    datasets: str | None = None
    data: str | None = None
    target: str | None = None
    task: str | None = None
    group: str | None = None
    time: str | None = None
    drop: str | None = None
    keep: str | None = None
    models: str | None = None
    control: str | None = None
    outer_folds: int | None = None
    inner_folds: int | None = None
    repeats: int | None = None
    seed: int | None = None
    budget: str | None = None
    systems: str | None = None
    runs: int | None = None
    python: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    timeout: str | None = None
    dir: str | None = None
    resume: bool | None = None
    baseline: str | None = None

    def check(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--bench-workers must be at least 1, not {self.workers}")
        if self.workers and self.scheduler:
            raise InputError("--bench-workers sizes a local cluster, so drop --bench-scheduler")
        if self.panel and (self.datasets or self.data):
            raise InputError("--bench-datasets and --bench-data replace --bench-panel: give one")
        for role in _TABLE_ROLES:
            if getattr(self, role) is not None and not self.data:
                raise InputError(f"--bench-{role} describes a table given with --bench-data")
        if self.protocol == "automl":
            self._check_automl()
        _ = self.timeout_seconds, self.budgets, self.pythons

    def _check_automl(self) -> None:
        for name in _NESTED_CV_ONLY:
            if getattr(self, name) is not None:
                hint = "; choose systems with --bench-systems" if name == "models" else ""
                raise InputError(
                    f"{_flag(name)} belongs to nested cross-validation, and --bench-budget makes "
                    f"this an AutoML run{hint}"
                )
        if self.runs is not None and not 1 <= self.runs <= _MOST_RUNS:
            raise InputError(f"--bench-runs must be from 1 to {_MOST_RUNS:,}, not {self.runs}")
        if self.seed is not None and not 0 <= self.seed <= 2**31 - _MOST_RUNS:
            raise InputError(f"--bench-seed must be from 0 to {2**31 - _MOST_RUNS:,}")

    @property
    def protocol(self) -> str:
        """A run has one, since the two do not score alike."""
        return "nested_cv" if self.budget is None else "automl"

    @property
    def budgets(self) -> dict[str, float]:
        """The seconds of each budget, shortest first, by the way it was written."""
        labels = [] if self.budget is None else as_list(self.budget.lower()) or [""]
        by_seconds = {_seconds("budget", label): label.replace(" ", "") for label in labels}
        return {by_seconds[seconds]: seconds for seconds in sorted(by_seconds)}

    @property
    def pythons(self) -> dict[str, str]:
        pairs = [item.partition("=") for item in as_list(self.python)]
        if not all(name and path for name, _, path in pairs):
            raise InputError(f"--bench-python takes NAME=ENVIRONMENT: {self.python!r}")
        return {name: path for name, _, path in pairs}

    @property
    def timeout_seconds(self) -> float | None:
        return None if self.timeout is None else _seconds("timeout", self.timeout)

    @property
    def table_roles(self) -> dict[str, Any]:
        return {role: getattr(self, role) for role in _TABLE_ROLES}

    @property
    def folds(self) -> dict[str, int]:
        """The arguments of `Folds` that were given."""
        given = {name.removesuffix("_folds"): getattr(self, name) for name in _FOLDS}
        return {name: value for name, value in given.items() if value is not None}

    def defining(self) -> dict[str, Any]:
        """The given options that decide what is computed, rather than where."""
        values = asdict(self)
        return {name: values[name] for name in _DEFINING if values[name] is not None}

    def as_arguments(self) -> list[str]:
        return [f"{_flag(name)}={value}" for name, value in self.defining().items()]

    def to_remember(self) -> dict[str, Any]:
        return self.defining() | ({"data": str(Path(self.data).absolute())} if self.data else {})

    def continuing(self, earlier: dict[str, Any]) -> "Options":
        """Those not given are the earlier session's. Naming other tables replaces all of its."""
        if self.budget is not None and "budget" not in earlier:
            earlier = {}  # of the other protocol, for which the run is refused
        if self.panel or self.datasets or self.data:
            earlier = {name: value for name, value in earlier.items() if name not in _SOURCES}
        return replace(self, **earlier | self.defining())


def _flag(name: str) -> str:
    return f"--bench-{name.replace('_', '-')}"


def _seconds(option: str, text: str) -> float:
    match = re.fullmatch(r"(\d*\.?\d+) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{_flag(option)} takes a time like 30s, 5m or 1h: {text!r}")
    return float(match[1]) * _SECONDS[match[2]]


def as_list(text: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, (name.strip() for name in (text or "").split(",")))))
