"""Which pipelines to try on a table, and where to start tuning them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hugiml.errors import InputError, unknown_name
from hugiml.kgpip import graphs, provenance
from hugiml.kgpip.embedding import TASKS, embed, excerpt
from hugiml.kgpip.generator import Generator
from hugiml.kgpip.knowledge import Knowledge, KnownTable, load
from hugiml.kgpip.neighbourhood import Neighbourhood
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS, Skeleton

STRATEGIES = ("generator", "portfolio", "random")

_SUGGESTIONS = 12
_SAMPLES = 256
_NEIGHBOURS_NAMED = 5


@dataclass(frozen=True)
class Suggestion:
    skeleton: Skeleton
    starts: list[Settings]  # hyperparameters, best first


@dataclass(frozen=True)
class Advice:
    suggestions: list[Suggestion]  # best first; every learner comes before any comes again
    neighbours: list[str]  # nearest first
    withheld: list[str]
    strategy: str  # the one followed: "portfolio" where every generator saw a withheld table


def advise(
    X: pd.DataFrame,
    y: ArrayLike,
    task: str,
    *,
    seed: int | None,
    knowledge: str | Path | None = None,
    strategy: str = "generator",
    withhold: bool = True,
) -> Advice:
    """With `withhold`, nothing learnt from this table, or another task on it, has any part."""
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
    if strategy not in STRATEGIES:
        raise unknown_name("strategy", strategy, STRATEGIES)
    target = pd.Series(y)
    if X.empty or len(X) != len(target):
        raise InputError(f"X has shape {X.shape} and y has {len(target)} rows")
    learnt = load(knowledge)
    table = excerpt(X, target)
    withheld = set()
    if withhold:
        signatures = [entry.signature for entry in learnt.tables]
        known = provenance.recognise(table, signatures, X.shape[1])
        withheld = {learnt.tables[n].family for n in np.flatnonzero(known)}
    return advise_on(embed(table, X.shape, task), task, learnt, withheld, strategy, seed)


def advise_on(
    embedding: np.ndarray,
    task: str,
    knowledge: Knowledge,
    withheld: set[int],
    strategy: str,
    seed: int | None,
) -> Advice:
    """Advice for an embedding, without the given families of tables."""
    rng = np.random.default_rng(seed)
    tables = [table for table in knowledge.tables if table.family not in withheld]
    near = Neighbourhood(embedding, tables)
    generators = [generator for unseen, generator in knowledge.generators if withheld <= unseen]
    if strategy == "generator" and not generators:
        strategy = "portfolio"
    if strategy == "generator":
        merits = _generated(generators, near.condition, rng)
    else:
        merits = _portfolio(tables, task) if strategy == "portfolio" else _random(rng)
    return Advice(
        [Suggestion(one, _starts(one, task, near, knowledge)) for one in diverse(merits)],
        [table.name for table in near.tables[:_NEIGHBOURS_NAMED]],
        [table.name for table in knowledge.tables if table.family in withheld],
        strategy,
    )


def diverse(merits: dict[Skeleton, float]) -> list[Skeleton]:
    """Each learner's best skeleton, by the learners' total merit, and then the best of the rest."""
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    own = {name: [s for s in ranked if s.learner == name] for name in LEARNERS}
    learners = sorted(LEARNERS, key=lambda name: -sum(merits[s] for s in own[name]))
    firsts = [own[name][0] if own[name] else Skeleton((), name) for name in learners]
    return list(dict.fromkeys([*firsts, *ranked]))[:_SUGGESTIONS]


def _generated(
    generators: Sequence[Generator], condition: np.ndarray, rng: np.random.Generator
) -> dict[Skeleton, float]:
    """Sampling finds the graphs. Their likelihood ranks them, with less noise than their counts."""
    count = _SAMPLES // len(generators)
    sampled = (graph for one in generators for graph in one.sample(count, condition, rng))
    valid = {graph: found for graph in dict.fromkeys(sampled) if (found := graphs.skeletons(graph))}
    merits: dict[Skeleton, float] = defaultdict(float)
    for generator in generators if valid else ():
        likelihoods = np.exp(generator.log_likelihoods(list(valid), condition))
        for skeletons, likelihood in zip(valid.values(), likelihoods, strict=True):
            for skeleton in skeletons:
                merits[skeleton] += likelihood / len(skeletons)
    return merits


def _portfolio(tables: Sequence[KnownTable], task: str) -> dict[Skeleton, float]:
    merits: dict[Skeleton, float] = defaultdict(float)
    for table in [table for table in tables if table.task == task] or tables:
        for skeleton, merit in table.merits.items():
            merits[skeleton] += merit
    return merits


def _random(rng: np.random.Generator) -> dict[Skeleton, float]:
    return {
        Skeleton(tuple(step for step in PREPROCESSORS if rng.random() < 0.5), name): rng.random()
        for name in LEARNERS * 2
    }


def _starts(
    skeleton: Skeleton, task: str, near: Neighbourhood, knowledge: Knowledge
) -> list[Settings]:
    """What was only written in a script comes after what was seen to score well."""
    starts = near.starts(skeleton, task)
    written = (o for o in knowledge.unscored if o.skeleton.learner == skeleton.learner)
    for outcome in islice(written, 2):
        if outcome.hyperparameters not in starts:
            starts.append(dict(outcome.hyperparameters))
    return starts
