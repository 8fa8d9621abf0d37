"""Each learner's hyperparameters: their defaults, and the ranges in which they are tuned."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from hugiml.kgpip.plain import Setting, Settings


@dataclass(frozen=True)
class NumberRange:
    """Whole if its default is. Its range is logarithmic."""

    default: float
    low: float
    high: float
    tuned: bool = True  # if not, it keeps its start or the fit settles it

    def nearest(self, value: object) -> float:
        if not isinstance(value, int | float) or math.isnan(value):  # scripts pass None and so on
            return self.default
        value = min(max(value, self.low), self.high)
        return round(value) if isinstance(self.default, int) else float(f"{value:.3g}")

    def allows(self, value: object) -> bool:
        kinds = (int,) if isinstance(self.default, int) else (int, float)
        return type(value) in kinds and self.low <= cast(float, value) <= self.high

    def __str__(self) -> str:
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        return f"{kind} from {self.low} to {self.high}"

    def draw(self, random: np.random.Generator) -> float:
        return self.nearest(np.exp(random.uniform(np.log(self.low), np.log(self.high))))


@dataclass(frozen=True)
class OptionSet:
    options: tuple[Setting, ...]
    tuned: bool = True

    @property
    def default(self) -> Setting:
        return self.options[0]

    def nearest(self, value: object) -> Setting:
        return next((option for option in self.options if option == value), self.default)

    def allows(self, value: object) -> bool:
        return value in self.options

    def __str__(self) -> str:
        return f"one of {self.options}"

    def draw(self, random: np.random.Generator) -> Setting:
        return self.options[random.integers(len(self.options))]


_BOOSTER = {
    "learning_rate": NumberRange(0.06, 0.015, 0.3),
    "subsample": NumberRange(0.85, 0.5, 1.0),
    "reg_lambda": NumberRange(1.0, 0.01, 50.0),
    "rounds": NumberRange(3000, 1, 10_000, tuned=False),
}
_FOREST = {
    "max_features": NumberRange(0.5, 0.08, 1.0),
    "min_samples_leaf": NumberRange(1, 1, 20),
    "trees": NumberRange(80, 1, 1000, tuned=False),
}
SPACES: dict[str, dict[str, NumberRange | OptionSet]] = {
    "lightgbm": {
        "num_leaves": NumberRange(16, 3, 256),
        "min_child_samples": NumberRange(10, 2, 80),
        "feature_fraction_bynode": NumberRange(0.5, 0.1, 1.0),
        "extra_trees": OptionSet((False, True)),
        **_BOOSTER,
    },
    "xgboost": {
        "max_depth": NumberRange(5, 1, 12),
        "min_child_weight": NumberRange(1.0, 0.05, 30.0),
        "colsample_bylevel": NumberRange(0.6, 0.15, 1.0),
        **_BOOSTER,
    },
    "random-forest": {**_FOREST, "max_features": NumberRange(0.3, 0.08, 1.0)},
    "extra-trees": {**_FOREST},
    "linear": {"penalty": NumberRange(1.0, 0.001, 1000.0)},
    "svm": {
        "kernel": OptionSet(("laplace", "gaussian")),
        "metric": OptionSet(("diagonal", "full", "fixed")),
        "width": NumberRange(2.0, 0.15, 10.0),
        "penalty": NumberRange(0.05, 0.0003, 10.0),
        "cell_rows": NumberRange(4000, 200, 12_000, tuned=False),
        "sharpness": NumberRange(1.0, 0.5, 5.0, tuned=False),
    },
    "gaussian-process": {
        "kernel": OptionSet(("rough", "smooth")),
        "pieces": NumberRange(4, 2, 16),
        "bend": NumberRange(0.35, 0.1, 1.2),
        "relevance": NumberRange(0.8, 0.25, 2.0),
        "steps": NumberRange(40, 1, 1000, tuned=False),
        "cell_rows": NumberRange(2400, 200, 12_000, tuned=False),
        "sharpness": NumberRange(1.0, 0.5, 5.0, tuned=False),
    },
    "neighbours": {"neighbours": NumberRange(12, 1, 100), "power": NumberRange(2.0, 0.2, 12.0)},
    "mlp": {
        "units": NumberRange(64, 16, 256),
        "layers": NumberRange(2, 1, 4),
        "activation": OptionSet(("silu", "relu")),
        "learning_rate": NumberRange(0.01, 0.001, 0.04),
        "weight_decay": NumberRange(0.05, 0.003, 2.0),
        "dropout": OptionSet((0.0, 0.1, 0.2, 0.35)),
        "optimiser": OptionSet(("adam", "soap"), tuned=False),
        "embedding": OptionSet(("none", "periodic"), tuned=False),
        "frequency": NumberRange(2.0, 0.5, 20.0),
        "epochs": NumberRange(60, 1, 2000, tuned=False),
        "stop": NumberRange(1.0, 0.01, 1.0, tuned=False),
    },
}


def completed(learner: str, given: Settings) -> Settings:
    """All the learner's settings: the given ones brought into range, and else the defaults."""
    space = SPACES[learner]
    return {name: kind.nearest(given.get(name, kind.default)) for name, kind in space.items()}


def scaled(learner: str, start: Settings, rows: int, classes: int, seconds: float) -> Settings:
    """A start that was found on a small table in a short time, grown for a larger search."""
    settings = completed(learner, start)
    rows_growth, time_growth = max(rows / 4000, 1) ** 0.5, max(seconds / 15, 1) ** 0.4
    growth = {"num_leaves": rows_growth, "max_depth": rows_growth**0.3, "trees": time_growth}
    growth["cell_rows"] = time_growth**0.5
    leisure = max(seconds / 60, 1) ** 0.4  # beyond a minute, time goes to longer and gentler fits
    growth |= {"epochs": leisure, "units": leisure**0.5, "steps": leisure}
    if "rounds" in settings:
        growth["learning_rate"] = 1 / leisure
    grown: Settings = {
        name: float(settings[name]) * growth[name] for name in growth if name in settings
    }
    if rows * max(classes - 1, 1) > 800 * seconds:
        grown["extra_trees"] = False  # random splits need more rounds than there is time for
    return completed(learner, settings | grown)


def tuned(learner: str, settings: Settings) -> Settings:
    """The settings that a search chooses."""
    return {name: settings[name] for name, kind in SPACES[learner].items() if kind.tuned}


def drawn(learner: str, random: np.random.Generator) -> Settings:
    return {name: kind.draw(random) for name, kind in SPACES[learner].items() if kind.tuned}
