"""Score many pipelines on one table, for KGpip to learn from."""

import time
from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hugiml.columns import read_target
from hugiml.kgpip import spaces
from hugiml.kgpip.calibration import Calibration
from hugiml.kgpip.folds import SearchFolds, Trial
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.objective import Objective, metric_for
from hugiml.kgpip.pipelines import TREES, FitContext, PipelineSpec, steps_for
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS, Skeleton
from hugiml.kgpip.table import ReadingBounds, TableEncoder
from hugiml.kgpip.target import encoded
from hugiml.kgpip.workers import lean
from hugiml.kgpip_training.outcomes import PipelineEvaluation
from hugiml.metrics import Classes

_MOST_ROWS = 5000
_HELD_ROWS = 900  # folds are added until they hold this many
_READING = ReadingBounds(most_columns=300, most_characters=1000)
# Tried on every table, so that scores compare across tables. Other settings take their defaults.
_COMMON: list[tuple[str, str, Settings]] = [
    ("lightgbm", "", {}),
    ("linear", "", {}),
    ("mlp", "", {}),
    ("svm", "", {}),
    ("extra-trees", "target-encode", {}),
    ("xgboost", "one-hot", {}),
    ("random-forest", "target-encode", {"min_samples_leaf": 4}),
    ("neighbours", "select", {}),
    ("lightgbm", "target-encode", {"num_leaves": 5, "learning_rate": 0.08, "reg_lambda": 5}),
    ("svm", "target-encode quantile", {"penalty": 0.4}),
    ("mlp", "quantile spline", {"activation": "relu", "weight_decay": 0.3}),
    ("linear", "target-encode spline", {"penalty": 10}),
    ("lightgbm", "one-hot", {"extra_trees": True, "num_leaves": 24, "learning_rate": 0.1,
                             "min_child_samples": 4, "feature_fraction_bynode": 0.8}),
    ("svm", "", {"metric": "full", "width": 3, "penalty": 0.01}),
    ("svm", "", {"kernel": "gaussian", "width": 1, "penalty": 0.1}),
    ("mlp", "", {"activation": "relu", "units": 128, "layers": 3, "learning_rate": 0.005}),
    ("lightgbm", "", {"num_leaves": 64, "min_child_samples": 4, "learning_rate": 0.08,
                      "feature_fraction_bynode": 0.8, "reg_lambda": 0.1}),
    ("mlp", "target-encode quantile", {"weight_decay": 0.5}),
    ("linear", "pca", {"penalty": 0.1}),
    ("svm", "", {"metric": "fixed", "width": 1, "penalty": 0.02}),
    ("extra-trees", "one-hot", {"min_samples_leaf": 3, "max_features": 0.8}),
    ("mlp", "select", {"learning_rate": 0.02, "layers": 3, "units": 48}),
    ("svm", "pca", {"kernel": "gaussian", "metric": "full", "width": 1.5, "penalty": 0.05}),
]  # fmt: skip


def evaluate(
    X: pd.DataFrame, y: ArrayLike, task: str, seconds: float, seed: int
) -> list[PipelineEvaluation]:
    """Cross-validate a common set of pipelines, then random ones, for about `seconds` of CPU time.

    "score" is macro F1 or R², "loss" the squared error behind it, and "seconds"
    the CPU time of one fit.
    """
    end = time.process_time() + seconds
    random, target = np.random.default_rng(seed), read_target(y, task)
    coding, coded = encoded(target)
    classes = Classes(coding.labels) if coding.classes else None
    chosen = random.permutation(len(X))[:_MOST_ROWS]
    table, values = X.iloc[chosen], coded[chosen]
    results: list[PipelineEvaluation] = []
    with lean():
        encoder = TableEncoder(_READING).fit(table)
        rows = encoder.transform(table)
        objective = Objective(metric_for(None, coding.task), coding, values, classes)
        problem = FitContext(coding.classes, objective.loss, encoder.most_numbers_)
        folds = SearchFolds(rows, values, problem, objective, seed)
        used = min(folds.count, -(-_HELD_ROWS // len(folds.held[0])))
        for skeleton, settings in _candidates(random):
            if time.process_time() > end and len(results) >= len(LEARNERS):
                break
            learner = skeleton.learner
            spec = PipelineSpec(
                steps_for(skeleton, rows), learner, spaces.completed(learner, settings)
            )
            results.append(_evaluated(spec, folds, used, seconds / 8 / used))
    return results


def _candidates(random: np.random.Generator) -> Iterator[tuple[Skeleton, Settings]]:
    for learner, steps, settings in _COMMON:
        yield Skeleton(tuple(steps.split()), learner), settings
    # Trees gain little from a change of scale, and the strongest learners have the most settings.
    for learner in cycle(random.permutation([*LEARNERS, "lightgbm", "svm", "mlp"]).tolist()):
        offered = ("target-encode", "select", "one-hot") if learner in TREES else PREPROCESSORS
        chosen = tuple(step for step in offered if random.random() < 0.25)
        yield Skeleton(chosen, learner), spaces.drawn(learner, random)


def _evaluated(
    spec: PipelineSpec, folds: SearchFolds, used: int, fit_seconds: float
) -> PipelineEvaluation:
    trial, started = Trial(spec), time.process_time()
    for _ in range(used):
        folds.extend(trial, TimeLimits(now() + fit_seconds))
    seconds = (time.process_time() - started) / used
    rows, outputs = folds.held_out(used), trial.predictions(used)
    score = rows.score(outputs, Calibration())
    return {
        "preprocessors": [step for step in spec.steps if step in PREPROCESSORS],
        "learner": spec.learner,
        "hyperparameters": spaces.tuned(spec.learner, spec.settings),
        "score": round(float(score), 5),
        "loss": float(f"{rows.smooth_loss(outputs):.5g}"),
        "seconds": round(seconds, 4),
    }
