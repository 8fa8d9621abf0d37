"""Gradient-boosted trees, grown round by round until they stop improving or time runs out."""

import math
from collections.abc import Callable

import lightgbm
import numpy as np
import xgboost

from hugiml.kgpip.learners.base import Learner, Validation
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.table import EncodedRows

_TREE_SECONDS = 4e-8  # to send one row down one tree
_PATH = 12.0  # the learning rate times the rounds that most tables need
_FASTEST_RATE = 0.3
_TIMED_ROUNDS = 4


class BoostingLearner(Learner):
    noisy = True

    @staticmethod
    def lengthened(settings: Settings, factor: float, hungry: bool) -> Settings:
        rounds, rate = float(settings["rounds"]) * factor, float(settings["learning_rate"])
        if hungry:
            rounds = max(rounds, _PATH / _FASTEST_RATE)
            rate = max(rate / factor**0.4, _PATH / rounds)
        return settings | {"rounds": rounds, "learning_rate": rate}

    @property
    def _trees(self) -> int:
        return self.classes if self.classes > 2 else 1

    def _column_share(self, width: int) -> float:
        """Each tree sees part of a wide table, as the time for a split grows with the columns."""
        return min(1.0, (100 / max(width, 1)) ** 0.7)

    def row_cost(self, width: int) -> float:
        return 8e-8 * width + 30 * self._trees * (3e-8 + 1e-9 * width * self._column_share(width))

    def _boost(
        self,
        grow: Callable[[int], object],
        loss: Callable[[], float] | None,
        set_rate: Callable[[float], object],
        limits: TimeLimits,
    ) -> int:
        """Returns the number of rounds to keep."""
        rate, wanted = self._number("learning_rate"), self._count("rounds")
        most = int(max(1, min(wanted, limits.row_seconds / (_TREE_SECONDS * self._trees))))
        best, kept, done, started, timed = math.inf, 0, 0, now(), False
        for done, _ in enumerate(limits.batches(most, growth=1), 1):
            grow(done - 1)
            if done == 1:
                started = now()
            elif not timed and (done == _TIMED_ROUNDS or now() - started > limits.left / 30):
                # Few large steps beat many small ones that time will cut off.
                affordable = min(most, done + limits.left * (done - 1) / (now() - started + 1e-9))
                rate = max(rate, min(_FASTEST_RATE, min(_PATH, rate * wanted) / affordable))
                set_rate(rate)
                timed = True
            if loss is None:
                kept = done
            elif done < 10 or done % 4 == 0:
                if (current := loss()) < best * (1 - 1e-4):
                    best, kept = current, done
                elif done - kept > 8 + 1 / rate + 0.15 * kept:
                    break
        self.cut_short_ |= done < wanted and done - kept < 8
        self.settings_ |= {"rounds": max(kept, 1), "learning_rate": rate}
        return max(kept, 1)

    def _shaped(self, output: np.ndarray) -> np.ndarray:
        if self.classes == 2:
            output = np.column_stack([1 - output, output])
        return output.reshape(len(output), -1).astype(np.float32)


class LightGBMLearner(BoostingLearner):
    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        settings = {name: value for name, value in self.settings.items() if name != "rounds"}
        regression = "l1" if self.loss == "absolute" else "l2"
        parameters = settings | {
            "objective": {0: regression, 2: "binary"}.get(self.classes, "multiclass"),
            "num_class": self._trees,
            "max_delta_step": 4.0 if self.classes else 0.0,  # rare classes diverge without it
            "max_bin": 255 if rows.width * self._trees < 100 else 63,
            "bin_construct_sample_cnt": max(2000, 500_000 // max(rows.width, 1)),
            "feature_fraction": self._column_share(rows.numbers.shape[1]),
            "bagging_freq": 1,
            "min_data_per_group": 20,
            "min_sum_hessian_in_leaf": 1e-4,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": self.seed,
            "verbosity": -1,
        }
        if len(rows) < 20:
            parameters["subsample"] = 1.0
        first = rows.numbers.shape[1]
        categories = [first + int(c) for c in np.flatnonzero(rows.codes.max(0) < 1000)]
        train = lightgbm.Dataset(
            rows.matrix(), y, weight=rows.weights, categorical_feature=categories, params=parameters
        )
        booster = lightgbm.Booster(parameters, train)
        if valid:
            held = train.create_valid(valid[0].matrix(), valid[1], weight=valid[0].weights)
            booster.add_valid(held, "valid")
        self.rounds_ = self._boost(
            lambda _: booster.update(),
            (lambda: booster.eval_valid()[0][2]) if valid else None,
            # It grows no trees if every column is constant, and then refuses a change of rate.
            lambda rate: (
                booster.current_iteration() > 1 and booster.reset_parameter({"learning_rate": rate})
            ),
            limits,
        )
        self.booster_ = booster.free_dataset()

    def predict(self, rows: EncodedRows) -> np.ndarray:
        output = self.booster_.predict(rows.matrix(), num_iteration=self.rounds_, num_threads=1)
        return self._shaped(np.asarray(output))


class XGBoostLearner(BoostingLearner):
    def _fit(self, rows: EncodedRows, y: np.ndarray, valid: Validation, limits: TimeLimits) -> None:
        settings = {name: value for name, value in self.settings.items() if name != "rounds"}
        regression = "reg:absoluteerror" if self.loss == "absolute" else "reg:squarederror"
        objective = {0: regression, 2: "binary:logistic"}.get(self.classes)
        bins = 256 if rows.width * self._trees < 100 else 64
        parameters = settings | {"max_bin": bins, "nthread": 1, "seed": self.seed, "verbosity": 0}
        parameters["colsample_bytree"] = self._column_share(rows.numbers.shape[1])
        parameters["objective"] = objective or "multi:softprob"
        parameters |= {} if objective else {"num_class": self.classes}
        train, *held = (
            xgboost.DMatrix(part.matrix(), labels, weight=part.weights, nthread=1)
            for part, labels in ([(rows, y), valid] if valid else [(rows, y)])
        )
        booster = xgboost.Booster(parameters, [train, *held])
        rounds = self._boost(
            lambda index: booster.update(train, index),
            (lambda: float(booster.eval(held[0]).rpartition(":")[2])) if valid else None,
            lambda rate: booster.set_param({"learning_rate": rate}),
            limits,
        )
        self.booster_ = booster[:rounds]

    def predict(self, rows: EncodedRows) -> np.ndarray:
        return self._shaped(self.booster_.inplace_predict(rows.matrix()))
