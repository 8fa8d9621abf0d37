"""Pipelines that are worth trying on any table, whatever the advice.

They use learners and steps that the generator has no words for. They were chosen to complement
each other; `benchmarks/accuracy/kgpip_ablation.py` shows what each adds.
"""

from itertools import chain, zip_longest

from hugiml.kgpip.advice import Suggestion
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.steps import Skeleton

_FEWEST_SECONDS = 3  # generating columns takes a fraction of a second, and cannot be stopped
_LEADING_SECONDS = 10
_LEAD = 3  # suggestions

_RANDOM_SPLITS: Settings = {
    "extra_trees": True,
    "num_leaves": 31,
    "min_child_samples": 3,
    "feature_fraction_bynode": 0.6,
}
_SMALL_TREES: Settings = {
    "num_leaves": 6,
    "min_child_samples": 20,
    "feature_fraction_bynode": 0.25,
    "learning_rate": 0.05,
    "subsample": 0.7,
    "reg_lambda": 10.0,
}
_SMOOTH: Settings = {"kernel": "smooth", "pieces": 8, "bend": 0.6, "relevance": 1.0}
_NETWORK: Settings = {
    "optimiser": "soap",
    "embedding": "periodic",
    "units": 128,
    "layers": 3,
    "weight_decay": 0.3,
    "epochs": 50,
}
_SLOW_WAVES = _NETWORK | {"frequency": 2.5, "dropout": 0.1, "weight_decay": 0.15}
_FAST_WAVES = _NETWORK | {"frequency": 6.0, "dropout": 0.2}
_NO_WAVES: Settings = _NETWORK | {"embedding": "none", "units": 96, "learning_rate": 0.02}
_RELU: Settings = {"activation": "relu", "learning_rate": 0.015, "weight_decay": 0.3}
_SMALL: Settings = {"units": 64, "layers": 2, "learning_rate": 0.02, "weight_decay": 1.0}

STAPLES = [
    Suggestion(Skeleton(("arithmetic", "target-encode"), "lightgbm"), [_RANDOM_SPLITS]),
    Suggestion(Skeleton(("arithmetic",), "gaussian-process"), [{}]),
    Suggestion(Skeleton((), "mlp"), [_SLOW_WAVES, _SLOW_WAVES | _RELU]),
    Suggestion(Skeleton(("arithmetic", "cross-encode"), "lightgbm"), [_SMALL_TREES, {}]),
    Suggestion(Skeleton(("quantile",), "mlp"), [_FAST_WAVES, _FAST_WAVES | _SMALL]),
    Suggestion(Skeleton(("arithmetic",), "lightgbm"), [{}]),
    Suggestion(Skeleton((), "gaussian-process"), [_SMOOTH, {}]),
    Suggestion(Skeleton((), "mlp"), [_NO_WAVES]),
]


def with_staples(advised: list[Suggestion], seconds: float) -> list[Suggestion]:
    """The staples take turns with the advice. Being slower, they lead only if there is time."""
    if seconds < _FEWEST_SECONDS:
        return advised
    first, second = (STAPLES, advised) if seconds >= _LEADING_SECONDS else (advised, STAPLES)
    turns = chain.from_iterable(zip_longest(second, first[_LEAD:]))
    return [*first[:_LEAD], *filter(None, turns)]
