"""What the classifier and the regressor share: fitting, and the ways to read a model."""

import json
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from hugiml.classifier import explain, export, plots, reasons, sql
from hugiml.classifier.model import TermModel
from hugiml.classifier.monotone import Constraints
from hugiml.classifier.parameters import check_parameters
from hugiml.classifier.proposals import PathSettings
from hugiml.classifier.training import FitSettings, Training
from hugiml.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEPWISE_LENGTH = 6


class BaseHUGIML(BaseEstimator):
    """A sparse weighted sum of readable terms, for any loss."""

    penalty: float
    ridge: float
    max_length: int | None
    max_units: int
    patterns_only: bool
    counting: bool
    monotonic_cst: Constraints
    frequency_weights: bool
    n_jobs: int | None

    def term_table(self) -> pd.DataFrame:
        """Each term's text, weight and support in the data's own units, then the intercept.

        Examples
        --------
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> model.term_table().term[0]
        'rate_marriage - 4'
        """
        return explain.term_table(self._fitted())

    def weight_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each term's weight with a confidence interval that allows for its selection.

        The interval is for the weight that the term would get beside the others on unlimited data.

        Parameters
        ----------
        level : float
            The confidence level, between 0 and 1.
        """
        return explain.interval_table(self._fitted(), level)

    def removed_terms(self) -> pd.DataFrame:
        """What canonicalisation, the VIF analysis and `without` removed, and why."""
        return explain.removed_table(self._fitted())

    def contributions(self, X: object) -> pd.DataFrame:
        """What the intercept and each term add to each row's score.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        """
        index = X.index if isinstance(X, pd.DataFrame) else None
        return explain.contributions(self._fitted(), self._read(X), index)

    def reasons(self, X: object, top: int | None = 4, toward: Hashable = None) -> pd.DataFrame:
        """The columns that most move each row's score from an average row's, with its own values.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        top : int or None
            The most reasons for a row. With None, a row's effects add up to its whole distance.
        toward : a class, or for regression "higher" or "lower"
            Give only the reasons that push this way. By default a classifier explains the class
            that it predicts, and a regressor gives the largest effects of either sign.

        Examples
        --------
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> model.reasons(data.X[:1], top=1, toward=1).column.tolist()
        ['rate_marriage']
        """
        model = self._fitted()
        frame = model.schema.align(X, type(self).__name__, exact=True)
        return reasons.reason_table(model, frame, self._read(frame), top, toward)

    def plot_terms(self, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """A bar for the weight of each of the `top` most influential terms.

        Parameters
        ----------
        top : int
            The most terms to show.
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.
        """
        return plots.plot_terms(self._fitted(), top, ax)

    def plot_contributions(
        self, X: object, row: int = 0, top: int = 20, ax: "Axes | None" = None
    ) -> "Axes":
        """Bars that add up to the score of the row at position `row`.

        Parameters
        ----------
        X : table or array
            Rows with the columns of the training table.
        row : int
            The position in `X` of the row to explain.
        top : int
            The most terms to show.
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.
        """
        return plots.plot_contributions(self._fitted(), self._read(X), row, top, ax)

    def plot_feature(
        self, column: Hashable, label: Hashable = None, ax: "Axes | None" = None
    ) -> "Axes":
        """What this column adds to the score, on average over the others, with a 95% band.

        Parameters
        ----------
        column : str or int
            Its name, or in an array its position.
        label : a class, optional
            By default the second of two; with more, each has a line.
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.
        """
        model = self._fitted()
        return plots.plot_feature(model, model.position(column), label, ax)

    def to_sql(
        self,
        table: str | Sequence[str],
        keep: Iterable[str] = (),
        dialect: str | None = None,
        offset: str | None = None,
    ) -> str:
        """A SELECT statement that gives the model's output for each row of a table.

        It has `prediction`, and for a classifier `p_LABEL` for each class.

        Parameters
        ----------
        table : str or list of str
            The table's name, or a schema's and a table's.
        keep : list of str
            Columns to pass through, such as a key.
        dialect : "sqlite" or "duckdb", optional
            Needed only if the model reads dates or durations.
        offset : str, optional
            The column that holds the offset, if the model was fitted with one.

        Examples
        --------
        >>> import sqlite3
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> connection = sqlite3.connect(":memory:")
        >>> _ = data.X[:2].to_sql("people", connection)
        >>> len(connection.execute(model.to_sql("people")).fetchall())
        2
        >>> connection.close()
        """
        return sql.select(self._fitted(), table, keep, dialect, offset)

    def without(
        self,
        X: object,
        y: ArrayLike,
        *,
        terms: Iterable[str] = (),
        columns: Iterable[Hashable] = (),
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """A copy without these terms, or any term that reads these columns, refitted on X, y.

        Parameters
        ----------
        X, y : table and target
            The rows on which to refit the other weights, usually the training rows.
        terms : list of str
            Terms to drop, as `term_table` prints them.
        columns : list
            Columns that no term may read.
        sample_weight, offset : array, optional
            As in `fit`.

        Examples
        --------
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> blind = model.without(data.X, data.y, columns=["religious"])
        >>> any("religious" in term for term in blind.term_table().term)
        False
        """
        model = self._fitted()
        if model.has_offset != (offset is not None):
            raise InputError("give an offset if, and only if, the model was fitted with one")
        names = [columns] if isinstance(columns, str) else columns
        unwanted = explain.find_terms(model, terms, {model.position(name) for name in names})
        frame = model.schema.align(X, type(self).__name__, exact=True)
        training = Training(frame, y, sample_weight, offset, *self._reading(), model.columns)
        return copy(self)._adopt(training.refit(model, unwanted, self._settings()))

    def to_json(self) -> str:
        """The fitted model as versioned JSON, for `from_json`."""
        return json.dumps(export.encode(self._fitted(), self.get_params()), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The model that `to_json` wrote. No code is loaded or run.

        Parameters
        ----------
        text : str
            The whole export.

        Examples
        --------
        >>> from hugiml import HUGIMLClassifier, load_dataset
        >>> data = load_dataset("FairAffairs")
        >>> model = HUGIMLClassifier(penalty=1).fit(data.X, data.y)
        >>> loaded = HUGIMLClassifier.from_json(model.to_json())
        >>> bool((loaded.predict(data.X) == model.predict(data.X)).all())
        True
        """
        estimator = cls()
        try:
            data = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(
                f"from_json takes the whole text of an export, not a file's name or a part: {error}"
            ) from None
        model, params = export.decode(data, is_classifier(estimator))
        return estimator.set_params(**params)._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _reading(self) -> tuple[str, bool]:
        """The name of the loss, and whether weights are numbers of rows."""
        return getattr(self, "loss", "log_loss"), bool(self.frequency_weights)

    def _settings(self) -> FitSettings:
        check_parameters(vars(self))
        # One Python type for each number, or numba would compile again.
        search = PathSettings(
            float(self.ridge),
            int(self.max_length or STEPWISE_LENGTH),
            int(self.max_units),
            bool(self.patterns_only),
            bool(self.counting),
            background=not self.patterns_only,
        )
        return FitSettings(search, float(self.penalty), self.monotonic_cst, None)

    def _adopt(self, model: TermModel) -> Self:
        self._model = model
        self.n_features_in_ = len(model.columns)
        self.inspection_units_ = sum(part.term.units for s in model.sums for part in s.parts)
        self.__dict__.pop("feature_names_in_", None)
        if (names := model.schema.feature_names) is not None:
            self.feature_names_in_ = names
        if len(model.classes):
            self.classes_ = model.classes
        return self

    def _fitted(self) -> TermModel:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._model

    def _read(self, X: object) -> np.ndarray:
        return self._fitted().read(X, type(self).__name__)


Fitted = TypeVar("Fitted", bound=BaseHUGIML)


def fit_together(
    estimators: Iterable[Fitted],
    X: object,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> list[Fitted]:
    """Fit estimators in place, sharing work. Each ends exactly as its own `fit` would leave it.

    Parameters
    ----------
    estimators : list of HUGIMLClassifier, or of HUGIMLRegressor
        They are fitted in place, and returned.
    X, y, sample_weight, offset
        As in `fit`.

    Examples
    --------
    >>> from hugiml import HUGIMLClassifier, load_dataset
    >>> from hugiml.classifier import fit_together
    >>> data = load_dataset("FairAffairs")
    >>> models = [HUGIMLClassifier(penalty=1), HUGIMLClassifier(penalty=0.5)]
    >>> short, long = fit_together(models, data.X, data.y)
    >>> short.inspection_units_ < long.inspection_units_
    True
    """
    estimators = list(estimators)
    if offset is not None and any(map(is_classifier, estimators)):
        raise InputError("only HUGIMLRegressor takes an offset")
    settings = {id(estimator): estimator._settings() for estimator in estimators}
    threads = max((effective_n_jobs(e.n_jobs) for e in estimators if e.n_jobs), default=1)
    for reading in dict.fromkeys(estimator._reading() for estimator in estimators):
        alike = [estimator for estimator in estimators if estimator._reading() == reading]
        training = Training(X, y, sample_weight, offset, *reading)
        models = training.fit([settings[id(estimator)] for estimator in alike], threads)
        for estimator, model in zip(alike, models, strict=True):
            estimator._adopt(model)
    return estimators
