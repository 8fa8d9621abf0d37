"""The regret of KGpip's first suggestions, on each known table with its family withheld.

    python benchmarks/accuracy/advice.py [KNOWLEDGE]

Nothing is fitted: a suggestion is credited with the stored outcome of the most similar skeleton
of its learner on that table.
"""

import sys
from collections import defaultdict

import numpy as np

from hugiml.kgpip.advice import advise_on, diverse
from hugiml.kgpip.knowledge import Knowledge, KnownTable, load
from hugiml.kgpip.neighbourhood import Neighbourhood, steps_apart
from hugiml.kgpip.steps import Skeleton

FIRST = (1, 2, 3, 5)


def regret(table: KnownTable, skeleton: Skeleton) -> float:
    tried = [outcome for outcome in table.outcomes if outcome.skeleton.learner == skeleton.learner]
    found = (
        (steps_apart(o.skeleton.preprocessors, skeleton.preprocessors), o.regret) for o in tried
    )
    return min(found, default=(0, 1.0))[1]


def voted(tables: list[KnownTable], weights: np.ndarray) -> list[Skeleton]:
    merits: dict[Skeleton, float] = defaultdict(float)
    for table, weight in zip(tables, weights, strict=False):
        for skeleton, merit in table.merits.items():
            merits[skeleton] += weight * merit
    return diverse(merits)


def orders(table: KnownTable, knowledge: Knowledge) -> dict[str, list[list[Skeleton]]]:
    found = {}
    for strategy, seeds in {"generator": 1, "portfolio": 1, "random": 10}.items():
        advice = (
            advise_on(table.embedding, table.task, knowledge, {table.family}, strategy, seed)
            for seed in range(seeds)
        )
        found[strategy] = [[one.skeleton for one in each.suggestions] for each in advice]
    rest = [other for other in knowledge.tables if other.family != table.family]
    near = Neighbourhood(table.embedding, rest)
    found["weighted neighbours"] = [voted(near.tables, near.weights)]
    found["nearest neighbour"] = [voted(near.tables, np.ones(1))]
    return found


def main(knowledge: Knowledge) -> None:
    regrets = defaultdict(list)
    for table in knowledge.tables:
        for name, tries in orders(table, knowledge).items():
            each = [[regret(table, skeleton) for skeleton in order[:8]] for order in tries]
            regrets[name].append(np.minimum.accumulate(each, axis=1).mean(axis=0))
    print(f"Mean regret in % on {len(knowledge.tables)} tables, of the best of the first {FIRST};")
    print("± is the standard error of the difference from the portfolio")
    for name, values in regrets.items():
        mean = 100 * np.mean(values, axis=0)
        gaps = 100 * np.subtract(values, regrets["portfolio"])
        error = gaps.std(axis=0, ddof=1) / np.sqrt(len(values))
        print(f"{name:20}", *(f"{mean[k - 1]:5.2f} ± {error[k - 1]:.2f}" for k in FIRST), sep="   ")


if __name__ == "__main__":
    main(load(*sys.argv[1:2]))
