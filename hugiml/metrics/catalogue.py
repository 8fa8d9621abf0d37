"""The built-in metrics: scikit-learn's scorers, under their names without `neg_`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from hugiml.errors import InputError, unknown_name
from hugiml.metrics import counting
from hugiml.metrics.auc import auc
from hugiml.metrics.metric import Better, Metric, Needs
from hugiml.metrics.outputs import Classes, Method

_ALIASES = {
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
    "macro_f1": "f1_macro",
}


class _Scored(NamedTuple):
    """What a built-in metric is computed from. Labels are their places among the classes."""

    y: np.ndarray  # (rows,)
    output: np.ndarray  # (rows,) or (rows, classes)
    positive: int
    weights: np.ndarray | None

    @property
    def is_binary(self) -> bool:
        return self.output.shape[1] == 2

    @property
    def present(self) -> np.ndarray:
        """The classes that count among these rows."""
        return np.unique(self.y if self.weights is None else self.y[self.weights > 0])


@dataclass(frozen=True, eq=False)
class BuiltInMetric(Metric):
    weighable: bool = True

    @property
    def takes_weights(self) -> bool:
        return self.weighable

    def methods(self, classes: Classes | None) -> tuple[Method, ...]:
        if self.name == "roc_auc" and classes is not None and len(classes) > 2:
            return ("predict_proba", "decision_function")  # as roc_auc_ovr, where it can
        return super().methods(classes)

    def _compute(
        self, y: np.ndarray, output: np.ndarray, classes: Classes | None, weights: np.ndarray | None
    ) -> float:
        if classes is None:
            return self.function(_Scored(y, output, 1, weights))
        output = classes.codes(output) if self.needs == "labels" else output
        return self.function(_Scored(classes.codes(y), output, classes.positive, weights))


def _counted(function: str, scored: _Scored, average: object) -> float | None:
    """scikit-learn's value for unweighted rows, where we have a quicker way to it."""
    y, output = scored.y, scored.output
    match function, average:
        case "accuracy_score", _:
            return counting.accuracy(y, output)
        case "balanced_accuracy_score", _:
            return counting.balanced_accuracy(y, output)
        case "f1_score", "macro":
            return counting.macro_f1(y, output)
        case "f1_score", None:
            return counting.f1(y == scored.positive, output == scored.positive)
        # scikit-learn 1.10 counts in the scores' own precision.
        case "average_precision_score", _ if y.any() and output.dtype == np.float64:
            return counting.average_precision(y, output)
    return None


def _sklearn(function: str, scored: _Scored, **settings: object) -> float:
    if scored.weights is not None:
        settings["sample_weight"] = scored.weights
    elif (score := _counted(function, scored, settings.get("average"))) is not None:
        return score
    # Not imported at the top, since listing the metrics must not load scikit-learn.
    return getattr(import_module("sklearn.metrics"), function)(scored.y, scored.output, **settings)


def _of_positive_class(function: str, scored: _Scored) -> float:
    return _sklearn(function, scored, pos_label=scored.positive, zero_division=0)


def _of_probabilities(function: str, scored: _Scored, **settings: object) -> float:
    labels = np.arange(scored.output.shape[1])
    if scored.is_binary:  # the second column alone, as a scorer passes it
        scored = scored._replace(output=scored.output[:, 1])
    return _sklearn(function, scored, labels=labels, **settings)


def _roc_auc(scored: _Scored, by_size: bool = False) -> float:
    """Of two classes, or each class against the rest over those among the scored rows."""
    y, scores, weights = scored.y, scored.output, scored.weights
    if scored.is_binary:
        return auc(y == 1, scores[:, 1], weights)
    aucs = [auc(y == k, scores[:, k], weights) for k in scored.present]
    sizes = np.bincount(y, weights)[scored.present] if by_size else None
    return np.average(aucs, weights=sizes)


def _average_precision(scored: _Scored) -> float:
    classes = [scored.positive] if scored.is_binary else scored.present
    columns = (scored._replace(y=scored.y == k, output=scored.output[:, k]) for k in classes)
    return float(np.mean([_sklearn("average_precision_score", column) for column in columns]))


def _brier(scored: _Scored) -> float:
    """Of two classes, or summed over more."""
    if scored.is_binary:
        second = scored._replace(output=scored.output[:, 1])
        return _sklearn("brier_score_loss", second, pos_label=1)
    errors = scored.output - (scored.y[:, None] == np.arange(scored.output.shape[1]))
    return np.average(np.square(errors).sum(axis=1), weights=scored.weights)


def _d2_brier(scored: _Scored) -> float:
    sizes = np.bincount(scored.y, scored.weights, minlength=scored.output.shape[1])
    shares = np.broadcast_to(sizes / sizes.sum(), scored.output.shape)
    return 1 - _brier(scored) / _brier(scored._replace(output=shares))


def _likelihood_ratio(which: int, scored: _Scored) -> float:
    from sklearn.metrics import class_likelihood_ratios

    y, predicted = scored.y == scored.positive, scored.output == scored.positive
    return class_likelihood_ratios(y, predicted, sample_weight=scored.weights)[which]


def _built_in() -> Iterator[BuiltInMetric]:
    def metric(
        name: str,
        function: Callable[[_Scored], float],
        needs: Needs,
        better: Better = "higher",
        *,
        bounded: bool = True,
        weighable: bool = True,
        tasks: tuple[str, ...] = (),
    ) -> BuiltInMetric:
        best = float(better == "higher") if bounded else None
        return BuiltInMetric(name, function, better, needs, weighable, best=best, tasks=tasks)

    yield metric("roc_auc", _roc_auc, "scores")
    yield metric("roc_auc_ovr", _roc_auc, "proba")
    yield metric("roc_auc_ovr_weighted", partial(_roc_auc, by_size=True), "proba")
    for name, average in {"roc_auc_ovo": "macro", "roc_auc_ovo_weighted": "weighted"}.items():
        pairwise = partial(_of_probabilities, "roc_auc_score", multi_class="ovo", average=average)
        yield metric(name, pairwise, "proba", weighable=False)
    yield metric("average_precision", _average_precision, "scores")
    top_two = partial(_of_probabilities, "top_k_accuracy_score")
    yield metric("top_k_accuracy", top_two, "scores", tasks=("multiclass",))
    yield metric("log_loss", partial(_of_probabilities, "log_loss"), "proba", "lower")
    yield metric("d2_log_loss_score", partial(_of_probabilities, "d2_log_loss_score"), "proba")
    yield metric("brier_score", _brier, "proba", "lower")
    yield metric("d2_brier_score", _d2_brier, "proba")

    for name in ("accuracy", "balanced_accuracy"):
        yield metric(name, partial(_sklearn, f"{name}_score"), "labels")
    yield metric("matthews_corrcoef", partial(_sklearn, "matthews_corrcoef"), "labels")
    for name in ("f1", "precision", "recall", "jaccard"):
        function = f"{name}_score"
        yield metric(name, partial(_of_positive_class, function), "labels", tasks=("binary",))
        for average in ("macro", "micro", "weighted"):
            averaged = partial(_sklearn, function, average=average, zero_division=0)
            yield metric(f"{name}_{average}", averaged, "labels")
    ratios = partial(metric, needs="labels", tasks=("binary",))
    yield ratios("positive_likelihood_ratio", partial(_likelihood_ratio, 0), bounded=False)
    yield ratios("negative_likelihood_ratio", partial(_likelihood_ratio, 1), better="lower")
    agreements = (
        "adjusted_mutual_info adjusted_rand completeness fowlkes_mallows homogeneity mutual_info "
        "normalized_mutual_info rand v_measure"
    )
    for name in (f"{stem}_score" for stem in agreements.split()):
        bounded = name != "mutual_info_score"
        yield metric(name, partial(_sklearn, name), "labels", bounded=bounded, weighable=False)

    for name in ("r2", "explained_variance"):
        yield metric(name, partial(_sklearn, f"{name}_score"), "values")
    yield metric("d2_absolute_error_score", partial(_sklearn, "d2_absolute_error_score"), "values")
    errors = (
        "max_error mean_absolute_error mean_absolute_percentage_error mean_gamma_deviance "
        "mean_poisson_deviance mean_squared_error mean_squared_log_error median_absolute_error "
        "root_mean_squared_error root_mean_squared_log_error"
    )
    for name in errors.split():
        weighable = name != "max_error"
        yield metric(name, partial(_sklearn, name), "values", "lower", weighable=weighable)


_CATALOGUE = {metric.name: metric for metric in _built_in()}
_CATALOGUE |= {alias: replace(_CATALOGUE[name], name=alias) for alias, name in _ALIASES.items()}


def metric_names() -> list[str]:
    return sorted(_CATALOGUE)


def known_metric(name: str) -> Metric | None:
    """The built-in metric of exactly this name, if there is one."""
    return _CATALOGUE.get(name)


def canonical_name(name: str) -> str:
    """The same for two names of one metric, such as `rmse` and `root_mean_squared_error`."""
    return _ALIASES.get(name, name)


def metric_named(name: str, own: Iterable[Metric] = ()) -> Metric:
    """A built-in metric, or one of the user's `own`."""
    known = _CATALOGUE | {metric.name: metric for metric in own}
    if name in known:
        return known[name]
    if (loss := name.removeprefix("neg_")) in known:
        raise InputError(f"write {loss} for {name}: a loss is shown as it is, not negated")
    raise unknown_name("metric", name, sorted(known))
