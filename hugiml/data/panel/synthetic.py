"""The 25 continuous and mixed synthetic tasks.

`x[j]` is column j. The order of the random draws is part of each definition.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from numpy.random import Generator

from hugiml.data.panel.boolean import noisy_concept, ones, reads

Task = tuple[pd.DataFrame, np.ndarray]
SEED = 143


def _frame(x: np.ndarray, **more: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x.T).add_prefix("x").assign(**more)


def _normal(rng: Generator, rows: int, width: int) -> np.ndarray:
    return rng.standard_normal((rows, width)).T


def _above(
    rng: Generator, score: np.ndarray | pd.Series, noise: float, quantile: float = 0.5
) -> np.ndarray:
    noisy = np.asarray(score) + rng.normal(0, noise, len(score))
    return noisy > np.quantile(noisy, quantile)


def _make(
    kind: str, *arguments: int, **options: float | list[float] | None
) -> tuple[np.ndarray, np.ndarray]:
    X, label = getattr(import_module("sklearn.datasets"), f"make_{kind}")(*arguments, **options)
    return X.T, label


def _clusters(*settings: float, weights: list[float] | None = None) -> Task:
    names = (
        "n_samples n_features n_informative n_redundant n_clusters_per_class"
        " class_sep flip_y random_state"
    )
    options = dict(zip(names.split(), settings, strict=True))
    x, label = _make("classification", weights=weights, **options)
    return _frame(x), label


def _sparse_wide(rng: Generator) -> Task:
    X, label = _clusters(1200, 120, 8, 6, 2, 1.15, 0.03, 54)
    return X.mask(rng.random(X.shape) < 0.72, 0.0), label


def _mixed_missing(rng: Generator) -> Task:
    X, label = _clusters(1300, 14, 7, 3, 2, 0.9, 0.05, 56)
    edges = [-np.inf, -0.5, 0.5, np.inf]
    X["band"] = pd.cut(X["x0"], edges, labels=["low", "mid", "high"], ordered=False)
    for name, share in {"x1": 0.10, "x3": 0.10, "x7": 0.10, "band": 0.15}.items():
        X[name] = X[name].mask(rng.random(1300) < share)
    return X, label


def _moons() -> Task:
    x, label = _make("moons", 1000, noise=0.25, random_state=55)
    return _frame(x, x0_squared=x[0] ** 2, x1_squared=x[1] ** 2, x0_x1=x[0] * x[1]), label


def _circles() -> Task:
    x, label = _make("circles", 1000, noise=0.12, factor=0.38, random_state=59)
    radius = np.sqrt(x[0] ** 2 + x[1] ** 2)
    return _frame(x, radius=radius, angle=np.arctan2(x[1], x[0]), x0_x1=x[0] * x[1]), label


def _xor(rng: Generator) -> Task:
    x = _normal(rng, 1200, 12)
    score = ((x[0] > 0) ^ (x[1] > 0)) + 0.7 * ((x[2] > 0.5) & (x[3] < -0.25))
    return _frame(x), _above(rng, score + 0.35 * x[4] - 0.25 * x[5], 0.18)


def _additive(rng: Generator) -> Task:
    x = _normal(rng, 1200, 16)
    score = np.sin(1.7 * x[0]) + 0.8 * np.maximum(x[1], 0) ** 2 - 0.55 * abs(x[2])
    return _frame(x), _above(rng, score + 0.45 * x[3] + 0.35 * np.cos(x[4] * x[5]), 0.25)


def _threshold_rules(rng: Generator) -> Task:
    x = _normal(rng, 1200, 14)
    score = 0.2 * x[4] + ((x[0] > 0.8) | (x[1] < -0.9)) + ((x[2] > -0.1) & (x[3] < 0.6))
    return _frame(x), _above(rng, score, 0.12, 0.57)


def _piecewise(rng: Generator) -> Task:
    x = _normal(rng, 1250, 12)
    score = np.where(x[0] < -0.3, 1.2 * x[1] - 0.4 * x[2], -0.9 * x[1] + 0.8 * x[3])
    return _frame(x), _above(rng, score + np.where(x[4] > 0.5, 0.7, -0.2), 0.28)


def _friedman(rng: Generator) -> Task:
    x = rng.uniform(0, 1, (1500, 12)).T
    score = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return _frame(x), _above(rng, score, 1.5)


def _correlated_blocks(rng: Generator) -> Task:
    z = _normal(rng, 1200, 8)
    x = z.repeat(4, axis=0) + rng.normal(0, 0.08, (32, 1200))
    return _frame(x), _above(rng, 0.9 * z[0] - 0.75 * z[1] + 0.55 * (z[2] * z[3] > 0), 0.3)


def _rotated(rng: Generator) -> Task:
    z = _normal(rng, 1400, 18)
    rotation = np.linalg.qr(rng.standard_normal((18, 18))).Q
    score = 1.6 * z[0] - 1.2 * z[1] + 0.8 * z[2] + 0.5 * z[3]
    return _frame((z.T @ rotation).T), _above(rng, score, 0.7)


def _regime_switch(rng: Generator) -> Task:
    x = _normal(rng, 1500, 14)
    in_b = rng.integers(0, 2, 1500) == 1
    a = 1.1 * x[0] - 0.9 * x[1] + 0.5 * x[2]
    b = 1.8 * ((x[3] > 0) ^ (x[4] > 0)) + 0.8 * ((x[5] > 0.5) & (x[6] < -0.25)) - 0.9
    return _frame(x, regime=np.where(in_b, "B", "A")), _above(rng, np.where(in_b, b, a), 0.35)


def _categorical_rules(rng: Generator) -> Task:
    X = pd.DataFrame()
    X["color"] = rng.choice(["red", "blue", "green", "yellow"], 1200, p=[0.25, 0.25, 0.35, 0.15])
    X["region"] = rng.choice(["north", "south", "east", "west", "central"], 1200)
    X["channel"] = rng.choice(["web", "store", "partner"], 1200, p=[0.45, 0.35, 0.20])
    X["spend"] = rng.gamma(2, 1.3, 1200)
    X["age"] = rng.normal(42, 12, 1200)
    score = 0.35 * (X.age > 50) + ((X.color == "red") & (X.spend > 2.3))
    score += (X.region == "west") & (X.channel == "web")
    return X, _above(rng, score, 0.15, 0.58)


def _categorical_numeric(rng: Generator) -> Task:
    X = pd.DataFrame()
    X["segment"] = rng.choice(["A", "B", "C", "D"], 1300, p=[0.35, 0.25, 0.25, 0.15])
    X["device"] = rng.choice(["mobile", "desktop", "tablet"], 1300)
    X["x0"] = rng.standard_normal(1300)
    X["x1"] = rng.standard_normal(1300)
    X["x2"] = rng.gamma(2, 1, 1300)
    score = 0.2 * X.x1 + 0.3 * X.x2 + ((X.segment == "A") & (X.x0 > 0.4))
    score += (X.segment == "C") & (X.device == "mobile") & (X.x1 < -0.2)
    score -= 0.7 * ((X.segment == "D") & (X.x2 < 1.2))
    return X, _above(rng, score, 0.18, 0.55)


def _high_cardinality(rng: Generator) -> Task:
    X = pd.DataFrame()
    weights = np.linspace(1.8, 0.4, 60)
    X["account"] = rng.choice([f"L{i:02}" for i in range(60)], 1300, p=weights / weights.sum())
    X["region"] = rng.choice([f"r{i}" for i in range(6)], 1300)
    X["x0"] = rng.standard_normal(1300)
    score = 1.2 * X.account.isin(["L02", "L05", "L09", "L17", "L31", "L42"])
    score += 0.55 * ((X.region == "r3") & (X.x0 > -0.15)) + 0.25 * X.x0
    return X, _above(rng, score, 0.25, 0.62)


def _ordinal(rng: Generator) -> Task:
    tiers = {"bronze": 0, "silver": 0.4, "gold": 0.9, "platinum": 1.4}
    risks = {"low": -0.2, "medium": 0.25, "high": 0.9}
    X = pd.DataFrame()
    X["tier"] = rng.choice(list(tiers), 1100, p=[0.35, 0.30, 0.22, 0.13])
    X["risk"] = rng.choice(list(risks), 1100, p=[0.5, 0.35, 0.15])
    X["x0"] = rng.standard_normal(1100)
    return X, _above(rng, X.tier.map(tiers) + X.risk.map(risks) + 0.35 * X.x0, 0.22, 0.56)


def _mostly_categorical(rng: Generator) -> Task:
    X = pd.DataFrame()
    for j in range(8):
        X[f"c{j}"] = rng.choice([f"c{j}_{level}" for level in range(4 + j % 3)], 1300)
    X["u"] = rng.standard_normal(1300)
    X["v"] = rng.gamma(2, 1, 1300)
    score = 0.35 * X.u - 0.2 * X.v + ((X.c0 == "c0_1") & (X.c3 == "c3_2"))
    score += (X.c5 == "c5_4") | (X.c7 == "c7_1")
    return X, _above(rng, score, 0.18, 0.60)


def _heteroskedastic(rng: Generator) -> Task:
    x = _normal(rng, 1300, 14)
    score = 0.95 * x[0] - 0.65 * x[1] + 0.45 * (x[2] > 0.2)
    return _frame(x), score + rng.normal(0, np.where(x[5] > 0, 0.85, 0.18)) > np.median(score)


def _missing_not_at_random(rng: Generator) -> Task:
    x = _normal(rng, 1200, 10)
    score = 0.9 * x[0] - 0.7 * x[1] + 0.45 * (x[2] > 0.4)
    label = score + rng.normal(0, 0.35, 1200) > np.median(score)
    x[0, label & (rng.random(1200) < 0.28)] = np.nan
    x[1, ~label & (rng.random(1200) < 0.22)] = np.nan
    gap = np.select(list(np.isnan(x[:2])), ["target_like", "control_like"], "observed")
    return _frame(x, missingness=gap), label


def _checkerboard(rng: Generator) -> Task:
    x = rng.uniform(-3, 3, (1400, 2)).T
    label = (np.floor((x + 3) / 0.75).sum(axis=0) % 2 == 1) ^ (rng.random(1400) < 0.05)
    return _frame(np.vstack([x, _normal(rng, 1400, 8)])), label


def _rare_rule(x: np.ndarray) -> np.ndarray:
    return reads(x[:5], "10110") | (ones(x[5:10]) == 2) | reads(x[10:13], "110")


def _seeded(draw: Callable[[Generator], Task]) -> Callable[[], Task]:
    return lambda: draw(np.random.default_rng(SEED))


TASKS: dict[str, Callable[[], Task]] = {
    "SynthLinearLowDim": partial(_clusters, 1200, 10, 6, 2, 2, 1.0, 0.02, 53),
    "SynthSparseWide": _seeded(_sparse_wide),
    "SynthMixedMissing": _seeded(_mixed_missing),
    "SynthImbalancedRare": partial(
        _clusters, 1500, 18, 6, 4, 2, 1.25, 0.015, 57, weights=[0.86, 0.14]
    ),
    "SynthNoisyHighDimensional": partial(_clusters, 1400, 220, 10, 10, 3, 0.75, 0.12, 58),
    "SynthSmallNWide": partial(_clusters, 180, 320, 8, 8, 1, 1.05, 0.04, 60),
    "SynthMoonsNonlinear": _moons,
    "SynthCirclesNonlinear": _circles,
    "SynthXORInteractions": _seeded(_xor),
    "SynthAdditiveNonlinear": _seeded(_additive),
    "SynthThresholdRules": _seeded(_threshold_rules),
    "SynthPiecewiseLinear": _seeded(_piecewise),
    "SynthFriedmanThreshold": _seeded(_friedman),
    "SynthCorrelatedBlocks": _seeded(_correlated_blocks),
    "SynthRotatedHyperplane": _seeded(_rotated),
    "SynthRegimeSwitch": _seeded(_regime_switch),
    "SynthCategoricalRules": _seeded(_categorical_rules),
    "SynthCategoricalNumericInteraction": _seeded(_categorical_numeric),
    "SynthHighCardinalityCategorical": _seeded(_high_cardinality),
    "SynthOrdinalCategorical": _seeded(_ordinal),
    "SynthMostlyCategorical": _seeded(_mostly_categorical),
    "SynthHeteroskedasticNoise": _seeded(_heteroskedastic),
    "SynthMissingNotAtRandom": _seeded(_missing_not_at_random),
    "SynthCheckerboard2D": _seeded(_checkerboard),
    "SynthRareHighOrderRule": partial(noisy_concept, _rare_rule, SEED, (1800, 24), 0.04),
}
