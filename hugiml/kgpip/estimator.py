"""KGpip as a scikit-learn estimator."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hugiml.columns import as_series, check_task
from hugiml.errors import InputError, unknown_name
from hugiml.kgpip import description
from hugiml.kgpip.advice import STRATEGIES, advise
from hugiml.kgpip.description import EnsembleDescription
from hugiml.kgpip.folds import SearchFolds
from hugiml.kgpip.limits import TimeLimits, now
from hugiml.kgpip.members import Member, averaged
from hugiml.kgpip.objective import Objective, metric_for, positive_place
from hugiml.kgpip.pipelines import FitContext, steps_for
from hugiml.kgpip.plain import JsonObject
from hugiml.kgpip.refitting import Refitting, fitted
from hugiml.kgpip.search import PipelineSearch, SearchBudget
from hugiml.kgpip.sizing import sizes_for
from hugiml.kgpip.staples import with_staples
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.table import EncodedRows, ReadingBounds, TableEncoder
from hugiml.kgpip.target import encoded
from hugiml.kgpip.training_data import TrainingData
from hugiml.kgpip.workers import Workers, lean
from hugiml.metrics import Classes, Metric, known_metric, output_of

_USED_SHARE = 0.97
_ADVICE_SECONDS = 0.5
_UNTIMED_SECONDS = 60.0  # the budget by which a search without one is sized
_PREDICTED_CELLS = 4_000_000  # at a time
_FEWEST_PREDICTED_ROWS = 1000


class KGpip(BaseEstimator):
    """Finds and fits an ensemble of pipelines that does well by a metric, within a time budget.

    It starts from the pipelines that did well on similar tables, tunes them by cross-validation,
    and averages the best. It is a classifier or a regressor, as the task says. `X` may hold
    numbers, categories, dates, text and gaps.

    Parameters
    ----------
    task : {"binary", "multiclass", "classification", "regression"} or None, default=None
        None tells it from the metric, or else from `y`.
    time_budget : float or None, default=60.0
        Seconds of wall time for `fit`. None, with `max_trials`, is no limit.
    random_state : int, RandomState or None, default=0
        Seeds the advice, the folds, the tuner and the learners.
    metric : str, Metric or None, default=None
        A built-in metric's name, or a `hugiml.Metric`. None is macro F1, or R².
    pos_label : object, default=None
        The positive one of two classes. None is 1 or true, and otherwise the rarer.
    n_jobs : int or None, default=1
        The cores to use; -1 is all.
    max_trials : int or None, default=None
        The most pipelines to try. A search that this ends is repeatable.
    knowledge : str, Path or None, default=None
        A file that `hugiml kgpip train` wrote, in place of the shipped one.
    strategy : {"generator", "portfolio", "random"}, default="generator"
        Where the skeletons of the pipelines come from.
    withhold : bool, default=True
        Whether to leave out whatever was learned from the table being fitted.
    pipeline : dict or None, default=None
        One to fit without a search, as `from_json` sets it.

    Attributes
    ----------
    task_ : str
        "binary", "multiclass" or "regression".
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of `predict_proba`'s columns. Not set for regression.
    pipeline_ : dict
        The chosen ensemble as plain data, which `to_json` writes.
    members_ : list of Member
        Each member's `weight`, and its fitted pipelines: `refits` and `fold_fits`.
    trials_ : list of dict
        Every pipeline tried, in order, with its held-out `loss` and `score`, or its `error`.
        Those rows also stop its fits, so a score is somewhat optimistic.
    neighbours_ : list of str
        The nearest known tables.
    withheld_ : list of str
        The known tables that were recognised as this one, and left out.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = KGpip(time_budget=5, metric="log_loss").fit(X, y)
    >>> model.predict_proba(X).shape
    (178, 3)
    """

    def __init__(
        self,
        task: str | None = None,
        time_budget: float | None = 60.0,
        random_state: int | np.random.RandomState | None = 0,
        *,
        metric: str | Metric | None = None,
        pos_label: object = None,
        n_jobs: int | None = 1,
        max_trials: int | None = None,
        knowledge: str | Path | None = None,
        strategy: str = "generator",
        withhold: bool = True,
        pipeline: JsonObject | None = None,
    ) -> None:
        self.task = task
        self.time_budget = time_budget
        self.random_state = random_state
        self.metric = metric
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.max_trials = max_trials
        self.knowledge = knowledge
        self.strategy = strategy
        self.withhold = withhold
        self.pipeline = pipeline

    @classmethod
    def from_json(cls, source: str | bytes | JsonObject) -> Self:
        """An unfitted estimator that refits the described pipeline, however long that takes."""
        chosen = description.parse(description.decoded(source))
        metric = chosen.metric if known_metric(chosen.metric) else None
        return cls(chosen.task, metric=metric, pipeline=chosen.data())

    def to_json(self) -> str:
        check_is_fitted(self)
        return json.dumps(self.pipeline_, indent=2)

    def fit(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Search, and fit the ensemble.

        Parameters
        ----------
        sample_weight
            How much each row counts, in the fits and in the metric.
        groups
            Each row's group, such as its patient. Pipelines are then judged on unseen groups.
        time
            Each row's date or number in time. Pipelines are then judged on later rows.
        """
        started = now()
        self._check_parameters()
        data = TrainingData.checked(X, y, self._given_task(), sample_weight, groups, time)
        metric = metric_for(self.metric, data.target.task)
        self.__dict__.pop("pipeline_", None)  # a fit that fails leaves the estimator unfitted
        self._coding, coded = encoded(data.target)
        self._metric, self._classes = metric, self._classes_of(data)
        self.neighbours_: list[str] = []
        self.withheld_: list[str] = []
        self.trials_: list[JsonObject] = []
        with lean():
            if self.pipeline is None:
                chosen, members = self._search(data, coded, started)
            else:
                chosen, members = self._refit(data, coded)
        if self._encoder.most_numbers_:
            kept = [fit["screen"].kept_ for member in members for _, fit in member.weighted()]
            self._encoder.read_only(np.unique(kept))
        self.members_ = [member.for_tables(self._encoder, self._coding) for member in members]
        is_built_in = not chosen.metric or known_metric(chosen.metric) is not None
        self._lacks_metric = self.metric is None and not is_built_in
        self._remember(chosen)
        return self

    def predict(self, X: object) -> np.ndarray:
        """Values or classes. Under a metric of labels, a class need not be the likeliest."""
        outputs = self._outputs(X)
        return np.concatenate([self._calibration.predictions(o, self._coding) for o in outputs])

    @available_if(lambda self: self._known_task() != "regression")
    def predict_proba(self, X: object) -> np.ndarray:
        """A column for each of `classes_`. Thresholds have no part in them."""
        outputs = self._outputs(X)
        return np.vstack([self._calibration.probabilities(output) for output in outputs])

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The metric. A loss is negated, since scikit-learn takes higher to be better."""
        check_is_fitted(self)
        if self._lacks_metric:
            raise InputError(
                f"the pipeline's metric, {self.pipeline_['metric']!r}, is not built in: give it"
                " by set_params(metric=...) before the fit"
            )
        metric, classes, truth = self._metric, self._classes, as_series(np.ravel(y)).to_numpy()
        if classes is not None and not set(truth.tolist()) <= set(classes.labels.tolist()):
            labels = np.union1d(classes.labels, truth)  # a class that training never saw
            classes = Classes.of(labels, classes.labels.tolist()[classes.positive])
        output = output_of(self, metric.method_of(self, classes), X, classes)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return metric.sign * metric.score(truth, output, classes, weights)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.non_deterministic = True, self.max_trials is None
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        if self._known_task() == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            # Also while the task is unknown. scikit-learn then stratifies if y holds classes;
            # otherwise its folds of a sorted table would each hold out a whole class.
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=self.task != "binary")
        return tags

    def _given_task(self) -> str | None:
        """The task, as far as the parameters tell it."""
        metric = known_metric(self.metric) if isinstance(self.metric, str) else self.metric
        if self.task is None and isinstance(metric, Metric):
            return "regression" if metric.needs == "values" else "classification"
        return self.task

    def _known_task(self) -> str | None:
        return self._given_task() or getattr(self, "task_", None)

    def _check_parameters(self) -> None:
        check_task(self.task)
        budget, trials, jobs = self.time_budget, self.max_trials, self.n_jobs
        if trials is not None and not (isinstance(trials, Integral) and trials > 0):
            raise InputError(f"max_trials must be a positive whole number, not {trials!r}")
        is_timed = isinstance(budget, Real) and 0 < budget < math.inf
        if not is_timed and not (budget is None and trials):
            raise InputError(
                f"time_budget must be a positive number of seconds, or None with max_trials, not"
                f" {budget!r}"
            )
        if jobs is not None and not (isinstance(jobs, Integral) and jobs != 0):
            raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {jobs!r}")
        if self.strategy not in STRATEGIES:
            raise unknown_name("strategy", str(self.strategy), STRATEGIES)

    def _classes_of(self, data: TrainingData) -> Classes | None:
        target = data.target
        if target.task == "regression":
            return None
        return Classes(target.classes, positive_place(target, self.pos_label))

    def _budget(self, started: float, row_seconds: float) -> SearchBudget:
        until = math.inf if self.time_budget is None else started + _USED_SHARE * self.time_budget
        is_counted = self.max_trials is not None
        cores = min(joblib.effective_n_jobs(self.n_jobs or 1), joblib.cpu_count())
        return SearchBudget(
            TimeLimits(until, math.inf if is_counted else row_seconds),
            self.time_budget or _UNTIMED_SECONDS,
            Workers(cores, in_order=is_counted),
            self.max_trials,
        )

    def _search(
        self, data: TrainingData, coded: np.ndarray, started: float
    ) -> tuple[EnsembleDescription, list[Member]]:
        seed = int(check_random_state(self.random_state).randint(2**30))
        classes, task = self._coding.classes, self._coding.task
        sizes = sizes_for(data.table, classes, self.time_budget or _UNTIMED_SECONDS)
        budget = self._budget(started, sizes.row_seconds)
        rows, y = self._read(data, coded, sizes.reading, sizes.read_rows, seed)
        objective = Objective(self._metric, self._coding, y, self._classes)
        objective.check(y, rows.weights)
        problem = FitContext(classes, objective.loss, self._encoder.most_numbers_)
        explored = slice(sizes.explored_rows)
        folds = SearchFolds(rows[explored], y[explored], problem, objective, seed)
        search = PipelineSearch(folds, budget, len(y) / len(folds.train[0]))
        if budget.limits.left > _ADVICE_SECONDS and self.max_trials != 1:
            advice = advise(
                data.table,
                data.target.classes[coded] if classes else data.target.y,
                task,
                seed=seed,
                knowledge=self.knowledge,
                strategy=self.strategy,
                withhold=self.withhold,
            )
            self.neighbours_, self.withheld_ = advice.neighbours, advice.withheld
            search.explore(with_staples(advice.suggestions, budget.seconds))
        search.deepen()
        self._calibration = search.calibrate()
        members, self.trials_ = Refitting(search, rows, y).run(), search.history
        factors = np.broadcast_to(self._calibration.factors, classes).tolist()
        chosen = EnsembleDescription(
            task,
            seed,
            sizes.reading,
            [(member.spec, member.weight) for member in members],
            dict(zip(map(str, self._coding.labels), factors, strict=True)),
            self._metric.name,
            objective.loss,
            self._calibration,
        )
        return chosen, members

    def _refit(
        self, data: TrainingData, coded: np.ndarray
    ) -> tuple[EnsembleDescription, list[Member]]:
        chosen = description.parse(self.pipeline)
        rows, y = self._read(data, coded, chosen.reading, len(data), chosen.seed)
        problem = FitContext(self._coding.classes, chosen.loss, self._encoder.most_numbers_)
        total, members = sum(weight for _, weight in chosen.members), []
        for spec, weight in chosen.members:
            steps = steps_for(Skeleton(spec.steps, spec.learner), rows)
            members.append(Member(replace(spec, steps=steps), round(weight / total, 6)))

        def fit(member: Member) -> None:
            member.refits.append(fitted(member.spec, rows, y, problem, chosen.seed))

        self._budget(now(), math.inf).workers.each(fit, members)
        factors = {str(label): chosen.factors.get(str(label), 1.0) for label in self._coding.labels}
        self._calibration = replace(chosen.calibration, factors=np.array(list(factors.values())))
        specs = [(member.spec, member.weight) for member in members]
        return replace(chosen, task=self._coding.task, members=specs, factors=factors), members

    def _read(
        self, data: TrainingData, coded: np.ndarray, reading: ReadingBounds, count: int, seed: int
    ) -> tuple[EncodedRows, np.ndarray]:
        """Shuffled rows, so that the first so many are always a fair sample."""
        order = np.random.default_rng(seed).choice(len(data), count, replace=False)
        sample = data.take(order)
        self._encoder = TableEncoder(reading).fit(sample.table)
        return sample.described(self._encoder.transform(sample.table)), coded[order]

    def _remember(self, chosen: EnsembleDescription) -> None:
        names = self._encoder.names_
        self.task_, self.n_features_in_ = chosen.task, len(names.columns)
        for stale in ("classes_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if names.feature_names is not None:
            self.feature_names_in_ = names.feature_names
        if self._coding.classes:
            self.classes_ = self._coding.labels
        self.pipeline_ = chosen.data()

    def _outputs(self, X: object) -> Iterator[np.ndarray]:
        """The ensemble's output, for some rows at a time."""
        check_is_fitted(self)
        table = self._encoder.aligned(X)
        cells = table.shape[1] + self._coding.classes + 50
        step = max(_PREDICTED_CELLS // cells, _FEWEST_PREDICTED_ROWS)

        def output(start: int) -> np.ndarray:
            with lean():
                rows = self._encoder.transform(table.iloc[start : start + step])
                return averaged(self.members_, rows)

        return map(output, range(0, len(table), step))
