"""RuleFit with one set of trees, and one walk down the penalties, for every `max_rules`.

RuleFit weakens an L1 penalty until more than `max_rules` terms are in use, and keeps the penalty
before that one. It also cross-validates each penalty, but those scores never change its choice,
so they are not computed here; the self-check would notice a release in which they do.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import numpy as np
from imodels.rule_set.rule_fit import RuleFit
from imodels.util.rule import Rule
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import Lasso, LogisticRegression

from hugiml.nested_cv.rulefit_folds import RULEFIT_FOLDS
from hugiml.nested_cv.shortcuts import private
from hugiml.nested_cv.shortcuts.base import Shortcut, one_of, passed_on, whole

_COMPARISONS = {"<=": operator.le, ">": operator.gt}


class SharedRuleFit(Shortcut[RuleFit]):
    name = "shared-rulefit"
    needs_seed = True
    shared_over = ("max_rules",)
    allowed: ClassVar = {
        "max_rules": whole(1),
        "random_state": whole(0),
        "cv": one_of(False),
        **passed_on(
            "exp_rand_tree_size lin_trim_quantile memory_par n_estimators sample_fract tree_size"
        ),
    }
    tasks = ("binary", "regression")
    takes_weights = False
    check_grid: ClassVar = {"n_estimators": [10], "max_rules": [35], "random_state": [0]}

    def suits(self, candidate: RuleFit) -> bool:
        if not super().suits(candidate):
            return False
        # Where RuleFit's cross-validation breaks down, it does affect the outcome.
        rows = [len(self.target)] if self.classes is None else np.bincount(self.target)
        return not candidate.cv or min(rows) >= RULEFIT_FOLDS

    def outputs(self, family: Sequence[RuleFit]) -> list[np.ndarray]:
        model, X, y = clone(family[0]), self.train.X, self.target.astype(float)
        rules = private.rulefit_rules(model, X, y)
        scale = private.rulefit_scaler(model, X)
        terms = np.zeros((len(X), X.shape[1] + len(rules)))
        terms[:, : X.shape[1]] = scale(X)
        for column, rule in enumerate(rules, start=X.shape[1]):
            terms[:, column] = _holds(rule, X)
        limits = {member.max_rules for member in family}
        outputs = {}
        for limit, penalty in self._penalties(terms, y, limits, model.random_state):
            fitted = private.rulefit_weights(model, terms, y, rules, penalty)
            outputs[limit] = self.from_probabilities(self._predicted(scale, *fitted), model)
        return [outputs[member.max_rules] for member in family]

    def _penalties(
        self, terms: np.ndarray, y: np.ndarray, limits: set[int], seed: int
    ) -> Iterator[tuple[int, float]]:
        """Each limit, with the penalty that RuleFit would keep for it."""
        if self.classes is None:
            penalties = private.lasso_penalties(terms, y)
            idle_above = np.inf
        else:
            penalties = np.logspace(-4, 4, 100)[::-1]
            # Above the steepest gradient at zero, the solver leaves every weight there.
            idle_above = 1.01 * max(np.abs((y - 0.5) @ terms).max(), abs((y - 0.5).sum()))
        negligible = 1e-6 / np.abs(y).mean()
        waiting = sorted(limits)
        for step, penalty in enumerate(penalties):
            if penalty > idle_above:
                continue
            weights = self._linear_model(penalty, seed).fit(terms, y).coef_
            in_use = np.count_nonzero(np.abs(weights) > negligible)
            while waiting and (in_use > waiting[0] or step == len(penalties) - 1):
                if step == 0:
                    raise ValueError("no penalty is strong enough")
                yield waiting.pop(0), penalties[step - 1]
            if not waiting:
                return

    def _linear_model(self, penalty: float, seed: int) -> Lasso | LogisticRegression:
        if self.classes is None:
            return Lasso(alpha=penalty, max_iter=2000, random_state=seed)
        return LogisticRegression(
            penalty="l1", C=1 / penalty, solver="liblinear", random_state=seed
        )

    def _predicted(
        self,
        scale: Callable[[np.ndarray], np.ndarray],
        rules: list[Rule],
        weights: list[float],
        intercept: float,
    ) -> np.ndarray:
        X = self.test.X
        output = np.zeros(len(X))
        for rule in rules:
            output[_holds(str(rule), X)] += rule.args[0]
        output = output + scale(X) @ np.array(weights[: X.shape[1]]) + intercept
        if self.classes is None:
            return output
        return softmax(np.vstack([1 - output, output]).T, axis=1)


def _holds(rule: str, X: np.ndarray) -> np.ndarray:
    """The rows that meet a rule such as "X_3 <= 0.5 and X_0 > 2.0"."""
    rows = np.ones(len(X), dtype=bool)
    for condition in rule.split(" and "):
        name, symbol, value = condition.split(" ")
        if symbol != "==":  # a tree without a split gives "X_0 == X_0"
            rows &= _COMPARISONS[symbol](X[:, int(name.removeprefix("X_"))], float(value))
    return rows
