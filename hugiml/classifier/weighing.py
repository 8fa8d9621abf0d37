"""Steps 6 to 8, which both methods share: from chosen terms to weighted sums of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hugiml.classifier.intervals import weight_evidence
from hugiml.classifier.jit import kernel
from hugiml.classifier.losses import DispersedLoss, Loss
from hugiml.classifier.model import Evidence, Removed, Weighted, WeightedSum
from hugiml.classifier.monotone import needed_signs
from hugiml.classifier.newton import Penalties, Solution, combine, minimise, solution_at
from hugiml.classifier.problem import ChosenTerm, ChosenTerms, SumProblem
from hugiml.classifier.redundancy import find_redundant
from hugiml.classifier.softmax import fit_softmax, sum_offsets
from hugiml.classifier.terms import INTERCEPT, Term, evaluate

MAX_SOFTMAX_CELLS = 250_000_000  # of all the classes' designs together: 1 GB
INTERCEPT_ROUNDS = 6


class _Kept(NamedTuple):
    """The terms of one sum that are not redundant. The arrays have the intercept first."""

    chosen: list[ChosenTerm]
    removed: tuple[Removed, ...]
    design: np.ndarray
    penalties: Penalties
    start: np.ndarray  # gives the sum a mean of 0

    def start_at(self, mean: float) -> np.ndarray:
        return np.concatenate([self.start[:1] + mean, self.start[1:]])


def weigh(
    problem: SumProblem,
    lesson: SumProblem | None,
    chosen: Sequence[ChosenTerms],
    class_factors: np.ndarray | None,
    unit: float,
) -> list[WeightedSum]:
    """Remove the redundant terms of each sum, then weigh the rest.

    The weights are fitted to the teacher's `lesson`, if there is one. The intercepts and the
    intervals always come from the problem's own target. The sums are multiplied by `unit`.
    """
    most_rows = MAX_SOFTMAX_CELLS // sum(len(terms) + 1 for terms in chosen)
    if len(chosen) > 1 and len(problem.weight) > most_rows and lesson is None:
        problem = _sample(problem, most_rows)
    kept = [_prune(lesson or problem, terms) for terms in chosen]
    losses = _with_class_factors(problem.losses, class_factors)
    if lesson is not None:
        coefs = _fit(
            kept, lesson._replace(losses=_with_class_factors(lesson.losses, class_factors))
        )
        # A lesson begins with the problem's own rows.
        rows = len(problem.weight)
        kept = [terms._replace(design=terms.design[:, :rows].copy()) for terms in kept]
        losses = [replace(loss, dispersion=lesson.losses[0].dispersion) for loss in losses]
    else:
        if isinstance(losses[0], DispersedLoss):
            losses = [_calibrated(problem, kept[0])]
        coefs = _fit(kept, problem._replace(losses=losses))
    scores = np.array(
        [combine(terms.design, coef) for terms, coef in zip(kept, coefs, strict=True)]
    )
    if lesson is not None:
        _refit_intercepts(losses, coefs, scores)
    sums = []
    for k, offset in enumerate(sum_offsets(losses, scores)):
        loss = replace(losses[k], offset=offset)
        solution = solution_at(loss, kept[k].penalties, coefs[k], scores[k])
        sums.append(_summarised(kept[k], loss, solution, problem.weight, unit))
    return sums


def weigh_alone(problem: SumProblem, chosen: ChosenTerms, weight: np.ndarray) -> WeightedSum:
    """One of many classes against the rest. `weight` includes the weights of the classes."""
    kept, loss = _prune(problem, chosen), replace(problem.losses[0], weight=weight)
    solution = minimise(kept.design, loss, kept.penalties, kept.start_at(loss.constant()))
    return _summarised(kept, loss, solution, problem.weight, 1.0)


def without(fitted: WeightedSum, unwanted: Collection[Term]) -> ChosenTerms:
    """The terms that are left for a refit."""
    # They count as originals, since the VIF analysis is made only once.
    return tuple(
        ChosenTerm(p.term, True, p.l1, p.l2, 0.0, p.evidence.hurdle if p.evidence else None)
        for p in fitted.parts
        if p.term not in unwanted
    )


def _fit(kept: Sequence[_Kept], problem: SumProblem) -> list[np.ndarray]:
    starts = [terms.start_at(c) for terms, c in zip(kept, problem.constants(), strict=True)]
    if len(kept) == 1:
        return [minimise(kept[0].design, problem.losses[0], kept[0].penalties, starts[0]).coef]
    designs, ridges = [terms.design for terms in kept], [terms.penalties.l2 for terms in kept]
    y = np.array([loss.y for loss in problem.losses])
    return fit_softmax(designs, y, problem.weight, ridges, starts)


def _calibrated(problem: SumProblem, kept: _Kept) -> Loss:
    """The loss at its level of noise. That depends on the weights, and so do they on it."""
    loss = problem.losses[0]
    for _ in range(2):
        first = minimise(kept.design, loss, kept.penalties, kept.start_at(loss.constant()), 1)
        loss = loss.calibrated(first.score, kept.penalties.l2 @ first.coef**2 + 1)
    return loss


def _refit_intercepts(losses: Sequence[Loss], coefs: list[np.ndarray], scores: np.ndarray) -> None:
    """Move them, and the scores, until the mean prediction is the mean target."""
    for _ in range(INTERCEPT_ROUNDS):
        for k, offset in enumerate(sum_offsets(losses, scores)):
            _, residual, curvature = replace(losses[k], offset=offset).at(scores[k])
            # A little more curvature, or classes that are separated would be moved without end.
            step = np.clip(residual.sum() / (curvature.sum() + 0.1), -1, 1)
            coefs[k][0] += step
            scores[k] += step


def _with_class_factors(losses: Sequence[Loss], factors: np.ndarray | None) -> Sequence[Loss]:
    """The losses with each class's part of each row multiplied by that class's factor."""
    if factors is None:
        return losses
    parts = np.array(
        [loss.y * factor for loss, factor in zip(losses, factors[-len(losses) :], strict=True)]
    )
    total = parts.sum(axis=0) + (factors[0] * (1.0 - losses[0].y) if len(losses) == 1 else 0)
    weight = losses[0].weight * total
    return [
        replace(loss, y=part / np.maximum(total, 1e-300), weight=weight)
        for loss, part in zip(losses, parts, strict=True)
    ]


def _sample(problem: SumProblem, count: int) -> SumProblem:
    """So many rows, weighted so that each class keeps its share."""
    sample = problem.on_rows(problem.sampled_rows(count))
    weight = sample.weight.copy()
    for whole, part in zip(problem.losses, sample.losses, strict=True):
        weight[part.y] *= whole.weight @ whole.y / (part.weight @ part.y)
    weight *= sample.weight.sum() / weight.sum()
    return sample._replace(losses=[replace(loss, weight=weight) for loss in sample.losses])


def _prune(problem: SumProblem, chosen: ChosenTerms) -> _Kept:
    terms = [c.term for c in chosen]
    design = evaluate([INTERCEPT, *terms], problem.values)
    removals = find_redundant(design[1:], problem.weight, sum(c.original for c in chosen))
    gone = {removal.term for removal in removals}
    left = [j for j in range(len(terms)) if j not in gone]
    if gone:
        for row, j in enumerate(left, 1):  # in place: the design may be most of the memory
            design[row] = design[j + 1]
        design = design[: len(left) + 1]
    removed = tuple(
        Removed(terms[j], reason, None if cause is None else terms[cause], vif, r2)
        for j, reason, cause, vif, r2 in removals
    )
    kept = [chosen[j] for j in left]
    l1, l2, start = np.array([(0.0, 0.0, 0.0), *((c.l1, c.l2, c.start) for c in kept)]).T.copy()
    start[0] = -start @ design.mean(axis=1, dtype=float)
    signs = needed_signs([INTERCEPT, *(c.term for c in kept)], problem.directions)
    return _Kept(kept, removed, design, Penalties(l1, l2, signs), start)


def _summarised(
    kept: _Kept, loss: Loss, solution: Solution, weight: np.ndarray, unit: float
) -> WeightedSum:
    supports, spreads = np.zeros((2, len(kept.design)))
    _support_and_spread(kept.design, weight / weight.sum(), supports, spreads)
    coef = (solution.coef * unit).tolist()
    order = [j for j in range(1, len(coef)) if coef[j]]
    order.sort(key=lambda j: -round(abs(solution.coef[j]) * spreads[j], 6))
    parts = {
        j: Weighted(c.term, coef[j], supports.item(j), spreads.item(j), c.l1, c.l2)
        for j, c in enumerate(kept.chosen, 1)
    }
    covariances, information = {}, 0.0
    if order and all(c.hurdle is not None for c in kept.chosen):
        estimates, errors, covariance = weight_evidence(
            kept.design, loss, solution, kept.penalties.l2
        )
        variance = loss.residual_variance(solution.residual, solution.curvature).sum()
        information = float((solution.curvature.sum() / unit) ** 2 / (variance + 1e-300))
        shapes = defaultdict(list)
        for j in order:
            hurdle = kept.chosen[j - 1].hurdle or 0.0
            evidence = Evidence(estimates.item(j) * unit, errors.item(j) * unit, hurdle)
            parts[j] = parts[j]._replace(evidence=evidence)
            for column in sorted(parts[j].term.columns):
                shapes[column].append(j)
        covariances = {column: covariance[js][:, js] * unit**2 for column, js in shapes.items()}
    return WeightedSum(
        coef[0], tuple(parts[j] for j in order), kept.removed, covariances, information
    )


@kernel
def _support_and_spread(
    design: np.ndarray,  # (terms, rows)
    share: np.ndarray,  # (rows,), adding up to 1
    supports: np.ndarray,  # (terms,), filled
    spreads: np.ndarray,  # (terms,), filled
) -> None:
    for j in range(len(design)):
        term, support, mean, square = design[j], 0.0, 0.0, 0.0
        for i in range(len(share)):
            support += share[i] * (term[i] != 0)
            mean += share[i] * term[i]
            square += share[i] * term[i] * term[i]
        supports[j], spreads[j] = support, np.sqrt(abs(square - mean * mean))
