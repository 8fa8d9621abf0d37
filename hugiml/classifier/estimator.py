"""The two scikit-learn estimators."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from hugiml.classifier.base import BaseHUGIML, fit_together
from hugiml.classifier.monotone import Constraints
from hugiml.classifier.published import MiningSettings
from hugiml.classifier.scorecard import Scaling, Scorecard
from hugiml.classifier.training import FitSettings
from hugiml.classifier.weights import ClassWeight, read_row_numbers, read_weights
from hugiml.columns import as_series
from hugiml.errors import InputError

PUBLISHED_LENGTH = 2


class HUGIMLClassifier(ClassifierMixin, BaseHUGIML):
    """A sparse logistic regression on readable terms that it finds itself.

    Parameters
    ----------
    method : "stepwise" or "published"
        Choose terms by what the model still gets wrong, or all at once by their utility.
    penalty : float
        Stepwise: the evidence that a term needs. Lower values give larger models; from 1 up,
        only terms that are significant by themselves are kept.
    ridge : float
        Stepwise: the strength of the L2 penalty on the weights.
    max_length : int or None
        The most factors in a pattern (L). None means 6, or 2 for the published method.
    max_units : int
        Stepwise: the most inspection units for each class.
    patterns_only : bool
        Use only terms made of conditions, which are 0 or 1.
    counting : bool
        Stepwise: also try "at least m", "exactly m" and "an odd number" of some conditions.
    top_k : int
        Published: the most patterns, pairs and original columns, each (K).
    min_gain : float
        Published: the information gain in nats that each item of a pattern needs (G).
    class_weight : None, "balanced" or dict
        Class weights for the final fit of the terms' weights.
    monotonic_cst : dict by column, a value for each column, or None
        1 if the chance of the second of two classes may only rise with a column, -1 if it may
        only fall.
    frequency_weights : bool
        Whether `sample_weight` counts repeated rows. By default weights are relative, as costs
        and exposures are, and their unit changes nothing.
    n_jobs : int or None
        Threads; -1 means every core. The model does not depend on it.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_ :
        As everywhere in scikit-learn.
    inspection_units_ : int
        The model's size: the conditions and numeric factors of all its terms.

    Examples
    --------
    >>> import numpy as np
    >>> from hugiml import HUGIMLClassifier
    >>> age = np.arange(20, 70)[:, None]
    >>> HUGIMLClassifier().fit(age, age[:, 0] >= 50).predict([[25], [60]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        method: str = "stepwise",
        penalty: float = 0.5,
        ridge: float = 1.0,
        max_length: int | None = None,
        max_units: int = 150,
        patterns_only: bool = False,
        counting: bool = True,
        top_k: int = 100,
        min_gain: float = 1e-3,
        class_weight: ClassWeight = None,
        monotonic_cst: Constraints = None,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.penalty = penalty
        self.ridge = ridge
        self.max_length = max_length
        self.max_units = max_units
        self.patterns_only = patterns_only
        self.counting = counting
        self.top_k = top_k
        self.min_gain = min_gain
        self.class_weight = class_weight
        self.monotonic_cst = monotonic_cst
        self.frequency_weights = frequency_weights
        self.n_jobs = n_jobs

    def fit(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a pandas, Arrow or Polars table, or an array.

        Parameters
        ----------
        X : table or array
            The training rows.
        y : array
            Each row's class.
        sample_weight : array, optional
            Relative weights, or with `frequency_weights` numbers of rows.
        """
        fit_together([self], X, y, sample_weight)
        return self

    def decision_function(self, X: object) -> np.ndarray:
        """The log-odds of the second class, or with more classes the score of each.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        """
        scores = self._fitted().scores(self._read(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: object) -> np.ndarray:
        """The chance of each of `classes_`.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        """
        model = self._fitted()
        return model.probabilities(model.scores(self._read(X)))

    def predict(self, X: object) -> np.ndarray:
        """The likeliest class.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        """
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose class is predicted.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        y : array
            Their true classes.
        sample_weight : array, optional
            A weight for each row.
        """
        # scikit-learn's own would take the classes 0.5 and 1.5 for a continuous target.
        predicted, labels = self.predict(X), as_series(np.ravel(y)).to_numpy()
        if len(labels) != len(predicted):
            raise InputError(f"X has {len(predicted)} rows, but y has {len(labels)}")
        weight = read_weights(sample_weight, len(labels), counted=True)
        return float(np.average(predicted == labels, weights=weight))

    def scorecard(
        self,
        X: object = None,
        y: ArrayLike | None = None,
        *,
        pdo: float = 20,
        base_points: float = 600,
        base_odds: float = 50,
        good: object = None,
    ) -> Scorecard:
        """A two-class model as whole points for ranges, levels and rules, with what that loses.

        Parameters
        ----------
        X, y : table and classes, optional
            Rows on which to measure the loss of AUC and log loss. Without them, the loss is that
            expected on rows drawn like the training columns.
        pdo : float
            The points that double the odds of the class `good`.
        base_points, base_odds : float
            The total at which those odds are `base_odds` to 1.
        good : a class, optional
            The class that earns points; by default the commoner in training.

        Examples
        --------
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> card = model.scorecard(data.X, data.y)
        >>> card.table.columns.tolist()
        ['characteristic', 'attribute', 'points']
        """
        return Scorecard(self._fitted(), Scaling(pdo, base_points, base_odds), good, X, y)

    def _settings(self) -> FitSettings:
        settings = super()._settings()._replace(class_weight=self.class_weight)
        if self.method == "stepwise":
            return settings
        length = int(self.max_length or PUBLISHED_LENGTH)
        mining = MiningSettings(
            length, int(self.top_k), float(self.min_gain), bool(self.patterns_only)
        )
        return settings._replace(search=mining)


class HUGIMLRegressor(RegressorMixin, BaseHUGIML):
    """A sparse linear or Poisson regression on readable terms that it finds itself.

    Parameters
    ----------
    loss : "squared_error" or "poisson"
        With "poisson", for counts and rates, the sum of the terms is the log of the prediction.
    penalty, ridge, max_length, max_units, patterns_only, counting, frequency_weights, n_jobs :
        As for the stepwise method of `HUGIMLClassifier`.
    monotonic_cst : dict by column, a value for each column, or None
        1 if the prediction may only rise with a column, -1 if it may only fall.

    Attributes
    ----------
    n_features_in_, feature_names_in_, inspection_units_ :
        As for `HUGIMLClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from hugiml import HUGIMLRegressor
    >>> dose = np.arange(100.0)[:, None]
    >>> HUGIMLRegressor().fit(dose, 3 * dose[:, 0]).predict([[50]]).round().tolist()
    [150.0]
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        penalty: float = 0.5,
        ridge: float = 1.0,
        max_length: int | None = None,
        max_units: int = 150,
        patterns_only: bool = False,
        counting: bool = True,
        monotonic_cst: Constraints = None,
        frequency_weights: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.ridge = ridge
        self.max_length = max_length
        self.max_units = max_units
        self.patterns_only = patterns_only
        self.counting = counting
        self.monotonic_cst = monotonic_cst
        self.frequency_weights = frequency_weights
        self.n_jobs = n_jobs

    def fit(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Learn from a pandas, Arrow or Polars table, or an array.

        Parameters
        ----------
        X : table or array
            The training rows.
        y : array
            Each row's quantity.
        sample_weight : array, optional
            Relative weights, or with `frequency_weights` numbers of rows.
        offset : array, optional
            Added to each row's sum: for counts, log(exposure). `predict` then needs one too.
        """
        fit_together([self], X, y, sample_weight, offset)
        return self

    def predict(self, X: object, offset: ArrayLike | None = None) -> np.ndarray:
        """The expected value of each row.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        offset : array or number
            Needed if the model was fitted with one. 0 gives the rate for an exposure of 1.
        """
        model = self._fitted()
        score = model.scores(self._read(X))[:, 0]
        if offset is not None:
            offsets = np.full(len(score), offset) if isinstance(offset, Real) else offset
            score += read_row_numbers(offsets, "offset", len(score))
        elif model.has_offset:  # a scorer would compare rates with counts, and not notice
            raise InputError(
                "the model was fitted with an offset, so give these rows' own, or offset=0 for an"
                " exposure of 1. scikit-learn's scorers pass none: to tune with them, fit"
                " counts / exposure with sample_weight=exposure instead"
            )
        return np.exp(score) if model.link == "log" else score

    def score(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """R² of the predictions.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        y : array
            Their true values.
        sample_weight : array, optional
            A weight for each row.
        offset : array
            These rows' own, if the model was fitted with one.
        """
        return float(r2_score(y, self.predict(X, offset), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags
