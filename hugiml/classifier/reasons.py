"""Reason codes: how much each column moves a row's score from that of an average row.

A term that reads several columns is shared among them by their Shapley values, with the columns
drawn independently from their training distributions.
"""

from collections.abc import Hashable
from numbers import Integral

import numpy as np
import pandas as pd

from hugiml.classifier import terms
from hugiml.classifier.model import TermModel, WeightedSum
from hugiml.classifier.terms import BLOCK_ROWS, Term, evaluate
from hugiml.errors import InputError

NEGLIGIBLE = 1e-12


def reason_table(
    model: TermModel, frame: pd.DataFrame, values: np.ndarray, top: int | None, toward: Hashable
) -> pd.DataFrame:
    """For each row of the frame, its `top` reasons, strongest first."""
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise InputError(f"top must be None or a positive integer, not {top!r}")
    used = sorted(model.used_columns)
    if len(model.classes):
        codes = _explained_classes(model, values, toward)
        effects = _class_effects(model, values, codes)[used].T
        strength = effects
    else:
        if toward not in (None, "higher", "lower"):
            raise InputError(f"toward must be None, 'higher' or 'lower', not {toward!r}")
        effects = column_effects(model, model.sums[0], values)[used].T
        strength = (
            np.abs(effects) if toward is None else effects * (1 if toward == "higher" else -1)
        )
    order = (-strength).argsort(axis=1, kind="stable")[:, :top]
    everything = top is None and toward is None
    rows, ranks = np.nonzero(everything | (np.take_along_axis(strength, order, 1) > NEGLIGIBLE))
    places = order[rows, ranks]
    cells = np.empty(len(rows), object)
    for place, column in enumerate(used):
        cells[places == place] = frame.iloc[rows[places == place], column].astype(object)
    table = pd.DataFrame(
        {
            "row": frame.index.to_flat_index()[rows],
            "rank": ranks + 1,
            "column": pd.Series([model.schema.names[j] for j in used], dtype=object).to_numpy()[
                places
            ],
            "value": pd.Series(cells, dtype=object),
            "effect": effects[rows, places],
        }
    )
    if len(model.classes):
        table.insert(1, "class", model.classes[codes[rows]])
    return table


def column_effects(model: TermModel, fitted: WeightedSum, values: np.ndarray) -> np.ndarray:
    """Columns × rows. A row's effects add up to its score, less one that is the same for all."""
    effects = np.zeros(values.shape)
    for part in fitted.parts:
        term = part.term
        players = [term] if len(term.columns) == 1 else [Term((f,)) for f in term.factors]
        means = np.array([mean_value(model, player) for player in players])[:, None]
        for start in range(0, values.shape[1], 16 * BLOCK_ROWS):
            rows = slice(start, start + 16 * BLOCK_ROWS)
            block = values if values.shape[1] <= 16 * BLOCK_ROWS else values[:, rows].copy()
            for player, share in zip(players, _shares(term, players, means, block), strict=True):
                effects[player.factors[0].column, rows] += part.weight * share
    return effects


def mean_value(model: TermModel, term: Term) -> float:
    """The training mean of a term that reads one column."""
    points, shares = model.marginal(term.factors[0].column).with_missing()
    return float(terms.evaluate_on_column([term], points)[0] @ shares)


def _explained_classes(model: TermModel, values: np.ndarray, toward: Hashable) -> np.ndarray:
    if toward is None:
        return model.probabilities(model.scores(values)).argmax(axis=1)
    if toward not in (labels := model.classes.tolist()):
        raise InputError(f"toward must be one of the classes {labels}, not {toward!r}")
    return np.full(values.shape[1], labels.index(toward))


def _class_effects(model: TermModel, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The effects on the score of each row's class."""
    if len(model.sums) == 1:
        return column_effects(model, model.sums[0], values) * (2 * codes - 1)
    # Under a softmax, to lower the other classes' scores is to raise this one's.
    rivals = 1 / (len(model.sums) - 1) if model.link == "softmax" else 0
    effects = np.zeros(values.shape)
    for code, fitted in enumerate(model.sums):
        effects += column_effects(model, fitted, values) * np.where(codes == code, 1, -rivals)
    return effects


def _shares(term: Term, players: list[Term], means: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Players × rows: each one's part of the term's distance from its mean."""
    moves = evaluate(players, values, float) - means
    if len(players) == 1:
        return moves
    if not term.is_rule and (term.form != terms.PRODUCT or term.constant):
        # The published method's pairs are centred, and their two columns share them equally.
        return np.repeat(evaluate([term], values, float) / 2, 2, axis=0)
    # Owen's formula: the mean slope on the straight way from the means to the row.
    places, weights = np.polynomial.legendre.leggauss((len(players) + 1) // 2)
    slopes = np.zeros(moves.shape)
    for place, weight in zip((places + 1) / 2, weights / 2, strict=True):
        chances = means + place * moves
        for player in range(len(players)):
            slopes[player] += weight * _slope(term, np.delete(chances, player, axis=0))
    return slopes * moves


def _slope(term: Term, others: np.ndarray) -> np.ndarray:
    """What one factor adds to the term's expected value, given those of the others."""
    if term.form == terms.PRODUCT:
        return others.prod(axis=0)
    if term.form == terms.ODD:
        return (1 - 2 * others).prod(axis=0)
    # Row c + 1 is the chance that c of the others hold.
    counts = np.zeros((len(others) + 3, others.shape[1]))
    counts[1] = 1
    for chance in others:
        counts[1:] += chance * (counts[:-1] - counts[1:])
    m = int(term.constant)
    return counts[m] if term.form == terms.AT_LEAST else counts[m] - counts[m + 1]
