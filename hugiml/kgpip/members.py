"""The fitted models behind an ensemble's weights."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.pipeline import Pipeline

from hugiml.kgpip import spaces
from hugiml.kgpip.folds import Trial
from hugiml.kgpip.limits import UNLIMITED, Limits, now
from hugiml.kgpip.pipelines import MODELS, Recipe
from hugiml.kgpip.search import Search
from hugiml.kgpip.table import Rows

_MOST_LENGTHENING = 8.0


@dataclass(frozen=True)
class Member:
    """One recipe's weight, and the pipelines fitted from it with their shares of that weight."""

    recipe: Recipe
    weight: float
    pipelines: list[tuple[float, Pipeline]]


def fitted(
    recipe: Recipe, rows: Rows, y: np.ndarray, classes: int, seed: int, limits: Limits = UNLIMITED
) -> Pipeline:
    return recipe.build(classes, seed).fit(rows, y, **{f"{recipe.learner}__limits": limits})


def finish(search: Search, rows: Rows, y: np.ndarray) -> list[Member]:
    """Refit the members on all rows, heaviest first and while time allows.

    Their fits on the folds are averaged in, as far as the time for predicting allows.
    """
    waiting, members = dict(search.members), []
    # What the members may add to one model each, in seconds for predicting a row.
    spare = max(search.limits.row_seconds - sum(trial.row_seconds for trial in waiting), 0)
    for trial, weight in search.members.items():
        row_seconds = trial.row_seconds + spare * weight
        limits = Limits(now() + _share(trial, waiting, search), row_seconds)
        del waiting[trial]
        weight = round(weight, 6)
        models = max(1, int(min(row_seconds / trial.row_seconds, len(trial.fits) + 1)))
        recipe = replace(trial.recipe, settings=trial.settled())
        folded = [fit.pipeline for fit in trial.fits]
        growth = limits.left / trial.seconds
        if growth < 1.3:
            members.append(Member(recipe, weight, _shared(1, folded[:models])))
            continue
        seen = len(search.folds.train[0])
        recipe, size = _grown(trial, recipe, growth, len(y) / seen)
        part = slice(round(size * seen))
        refit = fitted(recipe, rows[part], y[part], search.folds.classes, search.folds.seed, limits)
        recipe = replace(recipe, settings=spaces.completed(recipe.learner, refit[-1].settings_))
        outgrown = size > 1.6 or (trial.hungry and growth > 2.5)
        folded = folded[: models - 1] if refit[-1].noisy and not outgrown else []
        own = 2 / (2 + len(folded))
        members.append(Member(recipe, weight, [(own, refit), *_shared(1 - own, folded)]))
    return members


def _share(trial: Trial, waiting: dict[Trial, float], search: Search) -> float:
    """The seconds for a refit: what a plain one takes, or more if it can use its weight's share."""
    left = 0.95 * search.limits.left
    plain = {other: 1.25 * min(search.unseen, 1.4) * other.seconds for other in waiting}
    claims = {
        other: weight if other.hungry or search.unseen > 1.4 else 0.1 * weight
        for other, weight in waiting.items()
    }
    part = claims[trial] / sum(claims.values())
    return min(
        left, max(plain[trial] + part * max(left - sum(plain.values()), 0), 0.8 * part * left)
    )


def _grown(trial: Trial, recipe: Recipe, growth: float, unseen: float) -> tuple[Recipe, float]:
    """Spend `growth` times a fold's time on more rows and on a longer fit."""
    size = min(unseen, max(1.25, growth ** (0.5 if trial.hungry else 0.7)))
    longer = min(growth / size, _MOST_LENGTHENING if trial.hungry else size**0.5)
    settings = MODELS[recipe.learner].lengthened(recipe.settings, max(longer, 1), trial.hungry)
    return replace(recipe, settings=spaces.completed(recipe.learner, settings)), size


def _shared(share: float, pipelines: list[Pipeline]) -> list[tuple[float, Pipeline]]:
    return [(share / len(pipelines), pipeline) for pipeline in pipelines]
