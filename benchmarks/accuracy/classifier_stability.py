"""How far HUGIML's intervals, bands and terms can be trusted.

    python benchmarks/accuracy/classifier_stability.py coverage [--draws 40]
    python benchmarks/accuracy/classifier_stability.py recurrence TABLE TARGET

`coverage` draws tables from known models. A weight's truth is the weight that its term gets beside
the other chosen terms on 40,000 new rows without noise. `recurrence` fits the training parts of
five folds, and looks for each fit's terms in the other fits.
"""

import argparse
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from hugiml import Dataset, HUGIMLClassifier, HUGIMLRegressor
from hugiml.classifier.losses import LogLoss, Poisson, SquaredError
from hugiml.classifier.newton import Penalties, minimise
from hugiml.classifier.shapes import shape_at
from hugiml.classifier.softmax import sum_offsets
from hugiml.classifier.terms import INTERCEPT, evaluate
from hugiml.classifier.wording import printed_scale

TRUTH_ROWS = 40_000
# The kind of target, the rows, the strength of the signal, and the penalty.
SETTINGS = [
    ("binary", 1000, 1.0, 0.5),
    ("binary", 1000, 0.4, 0.5),
    ("binary", 1000, 0.6, 1.0),
    ("squared_error", 500, 0.7, 0.5),
    ("poisson", 1000, 0.4, 0.5),
    ("three classes", 1000, 1.0, 0.5),
]


def true_score(x: np.ndarray) -> np.ndarray:
    """Of ten normal columns: a curve, lines, a step and an interaction. Four are noise."""
    return np.sin(1.5 * x[0]) + 0.7 * x[1] - 0.2 * x[2] + 0.8 * (x[3] > 0.5) + 0.5 * x[4] * x[5]


def true_means(kind: str, x: np.ndarray, strength: float) -> np.ndarray:
    """Sums × rows."""
    score = strength * true_score(x)
    if kind == "three classes":
        return softmax([score, strength * x[1], 0 * score], axis=0)
    return {"binary": expit, "poisson": np.exp, "squared_error": np.array}[kind](score[None])


def draw(kind: str, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "squared_error":
        return means[0] + rng.normal(size=means.shape[1])
    if kind == "poisson":
        return rng.poisson(means[0])
    if kind == "binary":
        return rng.random(means.shape[1]) < means[0]
    return (np.log(means) + rng.gumbel(size=means.shape)).argmax(axis=0)


def trials(
    kind: str, rows: int, strength: float, penalty: float, draws: int
) -> Iterator[dict[str, float]]:
    rng = np.random.default_rng(0)
    fresh = rng.normal(size=(10, TRUTH_ROWS))
    family = {"squared_error": SquaredError, "poisson": Poisson}.get(kind, LogLoss)
    losses = [
        family(mean, np.ones(TRUTH_ROWS), np.zeros(TRUTH_ROWS))
        for mean in true_means(kind, fresh, strength)
    ]
    for _ in range(draws):
        x = rng.normal(size=(10, rows))
        estimator = HUGIMLClassifier() if family is LogLoss else HUGIMLRegressor(loss=kind)
        estimator.set_params(penalty=penalty).fit(
            x.T, draw(kind, true_means(kind, x, strength), rng)
        )
        model, truth = estimator._fitted(), []
        # With several classes, a class's truth is for the other classes' scores as they are.
        offsets = sum_offsets(losses, model.scores(fresh).T)
        for fitted, loss, offset in zip(model.sums, losses, offsets, strict=True):
            design = evaluate([INTERCEPT, *(part.term for part in fitted.parts)], fresh)
            start = np.array([fitted.intercept, *(part.weight for part in fitted.parts)])
            free = Penalties(0 * start, 0 * start + 1e-3, 0 * start)
            coef = minimise(design, family(loss.y, loss.weight, offset), free, start, 0.1).coef
            truth += [
                w / printed_scale(p.term, model.columns)
                for w, p in zip(coef[1:], fitted.parts, strict=True)
            ]
        table = estimator.weight_intervals()
        counts = {
            "weights": len(table),
            "covered": ((table.low <= truth) & (truth <= table.high)).sum(),
        }
        counts["exclude 0"] = (table.low * table.high > 0).sum()
        if len(model.sums) == 1 and model.sums[0].reading(0):
            shape, margin = shape_at(model, model.sums[0], 0, x[0, :100])
            curve = strength * np.sin(1.5 * x[0])
            counts["band"] = np.mean(np.abs(shape - curve[:100] + curve.mean()) <= margin)
        yield counts


def coverage(draws: int) -> None:
    rows = []
    for setting in SETTINGS:
        found = pd.DataFrame(trials(*setting, draws))
        total = found.sum()
        shares = total[["covered", "exclude 0"]] / total.weights
        rows.append([*setting, total.weights, *shares, found.mean().get("band")])
    headings = ["target", "rows", "signal", "penalty", "weights", "covered", "exclude 0", "band"]
    print(pd.DataFrame(rows, columns=headings).round(3).to_string(index=False))


def recurrence(path: str, target: str) -> None:
    """A term recurs in a fit that has a term on the same columns with a correlation of 0.7."""
    data = Dataset.from_file(path, target)
    kind = HUGIMLRegressor if data.task == "regression" else HUGIMLClassifier
    for penalty in 1, 0.7, 0.5:
        fits = []
        for train, _ in KFold(5, shuffle=True, random_state=0).split(data.X):
            estimator = kind(penalty=penalty).fit(data.X.iloc[train], np.asarray(data.y)[train])
            model = estimator._fitted()
            terms = [part.term for fitted in model.sums for part in fitted.parts]
            fits.append((terms, evaluate(terms, model.read(data.X, "the model"), float)))
        found = []
        for (terms, values), (others, other_values) in permutations(fits, 2):
            alike = np.abs(np.corrcoef(values, other_values)[: len(terms), len(terms) :]) >= 0.7
            same = [[term.columns == other.columns for other in others] for term in terms]
            found += (alike & same).any(axis=1).tolist()
        terms = [term for fit in fits for term in fit[0]]
        print(
            f"penalty {penalty}: {len(terms) / 5:.1f} terms a fit,"
            f" {sum(len(term.columns) > 1 for term in terms) / 5:.1f} on several columns,"
            f" the longest of {max(term.units for term in terms)} factors;"
            f" {np.mean(found):.0%} recur"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["coverage", "recurrence"])
    parser.add_argument("table", nargs="*", help="a file and its target")
    parser.add_argument("--draws", type=int, default=40, help="tables of each kind")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.measure == "coverage":
            coverage(arguments.draws)
        else:
            recurrence(*arguments.table)


if __name__ == "__main__":
    main()
