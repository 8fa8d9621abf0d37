"""The options of a run: `--bench-NAME`, a keyword of `compare`, or a key of `[tool.hugiml]`.

Every pytest run in the user's environment imports this, so it imports nothing heavy.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from typing import Self, TypeVar

from hugiml.data.roles import Roles, takes_several
from hugiml.errors import InputError, unknown_name

OptionValue = str | int | bool | list[str]
T = TypeVar("T")

PATHS = ("data", "dir", "baseline", "reuse")
# These say where and how a run is made. The others decide what it computes.
_CIRCUMSTANCES = ("workers", "scheduler", "wait", "timeout", "dir", "resume", "reuse", "baseline")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def _option(metavar: str, text: str) -> T | None:
    """The metavar also gives the type: N is a whole number, and none makes a switch."""
    return field(default=None, metadata={"metavar": metavar, "help": text})


@dataclass(frozen=True)
class Options:
    """None means not given. `outer_folds` is `--bench-outer-folds`."""

    panel: str | None = _option("NAME", "quick (the default), full, real, synthetic, or a suite")
    datasets: str | None = _option(
        "NAMES", "datasets instead of a panel; also openml:ID, openml-task:ID and pmlb:NAME"
    )
    data: str | None = _option(
        "FILE", "your own table instead of a panel, or a folder with a manifest.csv"
    )
    roles: Roles = field(default_factory=Roles)  # each of its fields is an option too
    models: str | None = _option("NAMES", "models, or all")
    metric: str | None = _option(
        "NAMES", "what is tuned and ranked: a name, or binary=roc_auc,regression=rmse and so on"
    )
    trials: int | None = _option(
        "N", "candidates drawn where a grid has distributions (default: 25)"
    )
    search: str | None = _option(
        "KIND", "exact (the default), or race to stop poor candidates early"
    )
    outer_folds: int | None = _option("N", "outer folds (default: 5)")
    inner_folds: int | None = _option("N", "inner folds (default: 3)")
    repeats: int | None = _option("N", "repeats of the outer cross-validation (default: 1)")
    seed: int | None = _option(
        "N", "the seed of the splits and of unseeded models (default: 42; AutoML: 123)"
    )
    budget: str | None = _option(
        "TIMES", "run AutoML systems instead, each run within 30s, 30m, 1h or the like"
    )
    systems: str | None = _option("NAMES", "AutoML systems, or all")
    runs: int | None = _option("N", "AutoML runs for each dataset (default: 3)")
    cores: int | None = _option("N", "cores for each AutoML run (default: 1)")
    python: str | None = _option(
        "NAME=ENVIRONMENT", "add autogluon, hugiml-core or the like, from its own environment"
    )
    control: str | None = _option("NAME", "test the others against this one, rather than all pairs")
    workers: int | None = _option("N", "size of the local cluster (default: the usable cores)")
    scheduler: str | None = _option("ADDRESS", "address or scheduler file of an existing cluster")
    wait: str | None = _option("TIME", "how long a cluster may be without workers (default: 30s)")
    timeout: str | None = _option("TIME", "a hard limit for one nested-CV case, such as 30s or 1h")
    dir: str | None = _option("FOLDER", "the run's folder (default: a new one under .bench/)")
    resume: bool | None = _option("", "continue the run in --bench-dir, or else the latest")
    reuse: str | None = _option("FOLDER", "take unchanged cases from this run, which is only read")
    baseline: str | None = _option("FOLDER", "a stored run to gate against")

    @classmethod
    def of(cls, values: Mapping[str, object]) -> Self:
        """From values by name. A list may stand for a comma-separated text."""
        known = option_fields()
        for name in values:
            if name not in known:
                raise unknown_name("option", name, known)
        given: dict = {n: _converted(known[n], v) for n, v in values.items() if v is not None}
        roles = {role.name: given.pop(role.name) for role in fields(Roles) if role.name in given}
        return cls(**given, roles=Roles(**roles))

    def values(self) -> dict[str, OptionValue]:
        """Those that were given, by name."""
        everything = vars(self) | vars(self.roles)
        given = {name: everything[name] for name in option_fields()}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in given.items()
            if value not in (None, ())
        }

    def defining(self) -> dict[str, OptionValue]:
        """The given ones that decide what is computed, rather than where."""
        return {name: value for name, value in self.values().items() if name not in _CIRCUMSTANCES}

    @property
    def budgets(self) -> dict[str, float]:
        """The seconds of each budget, shortest first, by the way it was written."""
        labels = [] if self.budget is None else as_list(self.budget.lower()) or [""]
        by_seconds = {seconds_in("budget", label): label.replace(" ", "") for label in labels}
        return {by_seconds[seconds]: seconds for seconds in sorted(by_seconds)}

    @property
    def pythons(self) -> dict[str, str]:
        pairs = [item.partition("=") for item in as_list(self.python)]
        if not all(name and path for name, _, path in pairs):
            raise InputError(f"--bench-python takes NAME=ENVIRONMENT: {self.python!r}")
        return {name: path for name, _, path in pairs}


def option_fields() -> dict[str, Field[object]]:
    """Every option by its name. Its metadata has `metavar` and `help`."""
    found: dict[str, Field[object]] = {}
    for option in fields(Options):
        found |= {f.name: f for f in (fields(Roles) if option.name == "roles" else [option])}
    return found


def flag(name: str) -> str:
    return f"--bench-{name.replace('_', '-')}"


def as_arguments(values: Mapping[str, OptionValue]) -> list[str]:
    """For a command line."""
    texts = {n: ",".join(v) if isinstance(v, list) else v for n, v in values.items()}
    return [f"{flag(name)}={text}" for name, text in texts.items()]


def from_arguments(words: Iterable[str]) -> dict[str, OptionValue]:
    """The inverse of `as_arguments`."""
    pairs = (word.removeprefix("--bench-").partition("=") for word in words)
    return Options.of({name.replace("-", "_"): text for name, _, text in pairs}).values()


def as_list(text: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, (name.strip() for name in (text or "").split(",")))))


def seconds_in(option: str, text: str) -> float:
    match = re.fullmatch(r"(\d*\.?\d+) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{flag(option)} takes a time like 30s, 5m or 1h: {text!r}")
    return float(match[1]) * _SECONDS[match[2]]


def _converted(option: Field[object], value: object) -> object:
    metavar = option.metadata["metavar"]
    if not metavar:
        if not isinstance(value, bool):
            raise InputError(f"{option.name} is true or false, not {value!r}")
        return value
    if metavar == "N":
        is_whole = isinstance(value, Integral | str) and re.fullmatch(r"-?\d+", str(value))
        if not is_whole:
            raise InputError(f"{flag(option.name)} takes a whole number, not {value!r}")
        return int(str(value))
    if takes_several(option):
        return as_list(value) if isinstance(value, str) else value
    if isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if getattr(value, "ndim", 0):
        raise InputError(
            f"{option.name}= takes a name, not an array: make it a column of the table"
        )
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
