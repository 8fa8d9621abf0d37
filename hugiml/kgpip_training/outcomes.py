"""How far each scored pipeline fell short of the best on its table."""

import math
from collections.abc import Iterator, Sequence
from typing import TypedDict, cast

from hugiml.kgpip.knowledge import TOLERATED_REGRET, Outcome
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS, Skeleton
from hugiml.kgpip_training.names import step_named, usable_settings
from hugiml.results.records import FoldRecord

_NEGLIGIBLE_LOSS = 0.01


class PipelineEvaluation(TypedDict):
    """How one pipeline did on one table."""

    preprocessors: list[str]
    learner: str
    hyperparameters: Settings
    score: float
    loss: float
    seconds: float


class _BuiltPipeline(TypedDict, total=False):
    """A pipeline, or a member of one, as an AutoML system reports it."""

    steps: list[str]
    learner: str
    hyperparameters: Settings
    weight: float


def regret(loss: float, least: float) -> float:
    """The share of a pipeline's loss that the best one avoids, which compares across tables."""
    return (loss - least) / (loss + _NEGLIGIBLE_LOSS)


def of_evaluations(pipelines: Sequence[PipelineEvaluation]) -> list[Outcome]:
    finite = [pipeline for pipeline in pipelines if math.isfinite(pipeline["loss"])]
    least = min((pipeline["loss"] for pipeline in finite), default=0)
    return [
        _outcome(p["preprocessors"], p["learner"], p["hyperparameters"], regret(p["loss"], least))
        for p in finite
    ]


def of_folds(folds: Sequence[FoldRecord], rival: float, unknown: set[str]) -> Iterator[Outcome]:
    """From the systems' runs on one table. `rival` is the best score known from elsewhere.

    The names of learners that KGpip does not have are added to `unknown`.
    """
    scored = [
        (fold, fold.score) for fold in folds if fold.status == "ok" and fold.score is not None
    ]
    for fold, score in scored:
        best = max(rival, *(other for peer, other in scored if peer.fold == fold.fold))
        members = cast(list[_BuiltPipeline], fold.pipeline.get("members") or [fold.pipeline])
        for member, share in _shares(members):
            learner = step_named(str(member["learner"]))
            if learner is None or learner not in LEARNERS:
                unknown.add(str(member["learner"]))
                continue
            steps = [step_named(str(step)) for step in member.get("steps") or ()]
            # A member's merit is the ensemble's, in proportion to its weight.
            behind = regret(1 - score, 1 - best) - TOLERATED_REGRET * math.log(share)
            yield _outcome(steps, learner, member.get("hyperparameters") or {}, min(behind, 1))


def _shares(members: list[_BuiltPipeline]) -> list[tuple[_BuiltPipeline, float]]:
    used = [(m, m.get("weight", 1)) for m in members if "learner" in m and m.get("weight", 1) > 0]
    return [(member, weight / max(w for _, w in used)) for member, weight in used]


def _outcome(
    steps: Sequence[str | None], learner: str, settings: Settings, behind: float
) -> Outcome:
    skeleton = Skeleton(tuple(step for step in PREPROCESSORS if step in steps), learner)
    return Outcome(skeleton, usable_settings(learner, settings), behind)


def best_of_each(outcomes: Sequence[Outcome]) -> list[Outcome]:
    best: dict[Skeleton, Outcome] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.regret):
        best.setdefault(outcome.skeleton, outcome)
    return list(best.values())
