"""How often the 95% intervals over datasets hold the true value.

    python benchmarks/accuracy/intervals.py

The published scores that we ship stand for the population. Each draw takes some of their datasets,
with replacement. The intervals are computed here also where the product withholds them.
"""

import numpy as np
import pandas as pd

from hugiml.results.references import reference_named
from hugiml.stats import elo
from hugiml.stats.intervals import mean_intervals
from hugiml.stats.scores import ranks_of

SIZES = (5, 8, 10, 12, 20, 50)
DRAWS, ELO_DRAWS = 150, 30
MODELS = 10


def coverage(values, truth, intervals, n, draws) -> float:
    """An interval that is withheld, for lack of spread, is not counted."""
    rng = np.random.default_rng(n)
    drawn = np.array([intervals(rng.choice(values, n, axis=1)) for _ in range(draws)])
    low, high = drawn[..., 0], drawn[..., 1]
    return ((low <= truth) & (truth <= high))[low < high].mean()


def of_means(values: np.ndarray) -> list[float]:
    truth = values.mean(axis=1)
    return [coverage(values, truth, lambda v: mean_intervals(v, 2), n, DRAWS) for n in SIZES]


def of_elo(errors: pd.DataFrame, anchor: str) -> list[float]:
    wins, row = len(errors) - ranks_of(errors.to_numpy()), errors.index.get_loc(anchor)
    truth = elo.ratings(wins, row)
    return [
        coverage(wins, truth, lambda w: elo.rating_intervals(w, row, 2), n, ELO_DRAWS)
        for n in SIZES
    ]


def errors_of(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.pivot(index="method", columns="dataset", values="metric_error")


def main() -> None:
    def show(name: str, shares: list[float]) -> None:
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)

    print(f"| Datasets | {' | '.join(map(str, SIZES))} |\n| --- |{' ---: |' * len(SIZES)}")
    for name in ("published", "tabarena"):
        reference = reference_named(name)
        for metric, scores in reference.scores.groupby("metric"):
            errors = errors_of(scores).sample(MODELS, random_state=0).to_numpy()
            a, b = np.triu_indices(MODELS, 1)
            show(f"{name}, {metric}: a mean", of_means(errors))
            show(f"{name}, {metric}: a difference", of_means(errors[a] - errors[b]))
        show(f"{name}: Elo", of_elo(errors_of(reference.scores), reference.anchor))


if __name__ == "__main__":
    main()
