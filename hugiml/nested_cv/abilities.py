"""What a model can and cannot do, told before any fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sklearn.base import clone
from sklearn.utils import get_tags

from hugiml.estimators import Estimator, estimators_in, final_step, is_a
from hugiml.metrics import Classes, Metric
from hugiml.nested_cv import weights
from hugiml.nested_cv.early_stopping import stops_early
from hugiml.nested_cv.grids import Grids, check_grids, variants

if TYPE_CHECKING:
    from hugiml.data import Dataset
    from hugiml.nested_cv.model import Model


def check_model(model: Model, grids: Grids, regressor_grids: Grids) -> None:
    """Raise a `TypeError` or `ValueError` that says what is wrong with a model's arguments."""
    _check_estimator(model.estimator)
    check_grids(model.estimator, grids)
    fit_params = {} if model.fit_params is None else model.fit_params
    if not isinstance(fit_params, Mapping) or not all(isinstance(key, str) for key in fit_params):
        raise TypeError("fit_params is a dictionary from the names of fit's arguments to values")
    for estimator in (model.estimator, model.regressor):
        _check_stopping(final_step(estimator), fit_params)
    if model.regressor is None:
        if model.regressor_grid is not None:
            raise TypeError("regressor_grid needs a regressor")
        return
    _check_estimator(model.regressor)
    if _kind(model.estimator) == "regressor" or _kind(model.regressor) == "classifier":
        raise TypeError("with a regressor=, the estimator must classify and the regressor regress")
    try:
        check_grids(model.regressor, regressor_grids)
    except ValueError as error:
        raise ValueError(f"for its regressor (see regressor_grid), {error}") from error


def skip_reason(model: Model, dataset: Dataset, metric: Metric | None) -> str | None:
    """Of a model with one estimator. One candidate that can do the task is enough."""
    reasons = (_unfit_for(form, dataset, metric) for form in variants(model.estimator, model.grids))
    if (first := next(reasons)) and all(reasons):
        return f"{model.name} {first}"
    if dataset.weights is None:
        return None
    cause = next(filter(None, map(weights.obstacle, variants(model.estimator, model.grids))), None)
    if any(key.endswith("sample_weight") for key in model.fit_params or ()):
        cause = "its fit_params hold weights of their own"
    return cause and f"{model.name} cannot take the table's sample weights: {cause}"


def _check_estimator(estimator: object) -> None:
    if isinstance(estimator, type):
        raise TypeError(f"pass an instance, {estimator.__name__}(), rather than the class")
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise TypeError(
            f"{type(estimator).__name__} is not a scikit-learn estimator: it needs fit, "
            "and get_params and set_params, which come with sklearn.base.BaseEstimator"
        )
    try:
        clone(estimator)
    except AttributeError as error:
        raise TypeError(f"__init__ must store each argument under its name: {error}") from error


def _check_stopping(final: object, fit_params: Mapping[str, object]) -> None:
    """scikit-learn's meta-estimators cannot give their members validation rows."""
    if fit_params or not type(final).__module__.startswith("sklearn."):
        return
    for member in estimators_in(final):
        if stops_early(member, {}):
            raise ValueError(
                f"{type(member).__name__} cannot stop early inside {type(final).__name__}, which "
                "gives it no validation rows. Use it alone or as a pipeline's last step"
            )


def _kind(estimator: Estimator) -> str | None:
    final = final_step(estimator)
    return get_tags(final).estimator_type if hasattr(final, "__sklearn_tags__") else None


def _unfit_for(estimator: Estimator, dataset: Dataset, metric: Metric | None) -> str | None:
    task, kind, final = dataset.task, _kind(estimator), final_step(estimator)
    if kind == ("classifier" if task == "regression" else "regressor"):
        return f"is a {kind}, and this is a {task} task"
    if task == "multiclass" and kind == "classifier":
        tags = get_tags(final).classifier_tags
        if is_a(final, "imodels.RuleFitClassifier") or (tags and not tags.multi_class):
            return "handles two classes only, and this is a multiclass task"
    if metric is None or _may_gain_methods(final):
        return None
    methods = metric.methods(None if dataset.classes is None else Classes.of(dataset.classes))
    if any(hasattr(estimator, method) for method in methods):
        return None
    return f"has no {' or '.join(methods)}, which {metric.name} needs"


def _may_gain_methods(estimator: Estimator) -> bool:
    """A meta-estimator may settle on its model, and so on its methods, only when it is fitted."""
    return any(
        is_a(part, "sklearn.BaseSearchCV")
        or any(
            k.endswith("estimator") and v is None for k, v in part.get_params(deep=False).items()
        )
        for part in estimators_in(estimator)
    )
