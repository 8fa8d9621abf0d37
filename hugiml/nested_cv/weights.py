"""Bring sample weights to every model inside an estimator, or name the one that takes none.

They reach models, not transformers, as with `pipeline.fit(X, y, last__sample_weight=weights)`.
"""

from collections.abc import Iterator, Mapping

from sklearn import config_context, get_config
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from hugiml.errors import InputError
from hugiml.estimators import (
    Estimator,
    estimators_in,
    final_step,
    is_a,
    is_estimator,
    takes_argument,
)
from hugiml.nested_cv.pipelines import resamples
from hugiml.nested_cv.rows import Rows

_WEIGHT = "sample_weight"
# These hand any keyword of `fit` to their one model.
_FORWARDING = ("sklearn.TransformedTargetRegressor", "sklearn.RFE")
# These hand `sample_weight` to all their models, although recent releases do not list it.
_ENSEMBLES = ("sklearn._BaseVoting", "sklearn._BaseStacking")


def obstacle(estimator: Estimator) -> str | None:
    """Why weights cannot reach all of this estimator, or None where they can."""
    if resamples(estimator):
        return "its sampler changes the rows, and their weights cannot follow"
    members = list(_members(estimator))
    for member in members:
        if found := obstacle(member):
            return found
    if _keyword(estimator) or (members and _routes(estimator)):
        return None
    return f"{type(estimator).__name__}.fit takes no sample_weight"


def fit_weighted(estimator: Estimator, rows: Rows, fit_params: Mapping[str, object]) -> None:
    """Fit an estimator, with the rows' weights if there are any."""
    if rows.weights is None:
        estimator.fit(rows.X, rows.y, **fit_params)
    elif cause := obstacle(estimator):
        raise InputError(f"the model cannot take the table's sample weights: {cause}")
    elif (keyword := _keyword(estimator)) and not is_routing():
        estimator.fit(rows.X, rows.y, **fit_params, **{keyword: rows.weights})
    else:
        with config_context(enable_metadata_routing=True):
            _request_weights(estimator)
            estimator.fit(rows.X, rows.y, **fit_params, sample_weight=rows.weights)


def is_routing() -> bool:
    """Whether the user has switched on scikit-learn's metadata routing."""
    return get_config()["enable_metadata_routing"]


def _members(estimator: Estimator) -> Iterator[Estimator]:
    """The models that this one fits. A frozen one is not fitted again."""
    if isinstance(estimator, Pipeline):
        yield estimator.steps[-1][1]
    else:
        yield from _models_in(list(estimator.get_params(deep=False).values()))


def _models_in(value: object) -> Iterator[Estimator]:
    if is_estimator(value):
        if _predicts(value) and not is_a(value, "sklearn.FrozenEstimator"):
            yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _models_in(item)


def _predicts(estimator: Estimator) -> bool:
    return hasattr(type(final_step(estimator)), "predict")


def _keyword(estimator: Estimator) -> str | None:
    """The argument of `fit` that takes weights to every model without metadata routing."""
    keywords = [_keyword(member) for member in _members(estimator)]
    if None in keywords or is_a(estimator, "sklearn.BaseSearchCV"):  # it must score by them too
        return None
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{keywords[0]}"
    if is_a(estimator, *_FORWARDING):
        return keywords[0] if keywords else _WEIGHT
    takes_them = takes_argument(estimator, _WEIGHT) or is_a(estimator, *_ENSEMBLES)
    return _WEIGHT if takes_them and set(keywords) <= {_WEIGHT} else None


def _routes(estimator: Estimator) -> bool:
    try:
        with config_context(enable_metadata_routing=True):
            return isinstance(get_routing_for_object(estimator), MetadataRouter)
    except NotImplementedError:  # as AdaBoost says it
        return False


def _request_weights(estimator: Estimator) -> None:
    """Models ask for weights. Transformers decline, unless the user has said otherwise."""
    models = {id(model) for model in _with_members(estimator)}
    for part in estimators_in(estimator):
        is_model = id(part) in models
        for method in ("fit", "score"):
            if hasattr(part, f"set_{method}_request") and _is_undecided(part, method):
                getattr(part, f"set_{method}_request")(sample_weight=is_model)
        scoring = part.get_params(deep=False).get("scoring")
        if isinstance(scoring, str) and isinstance(get_routing_for_object(part), MetadataRouter):
            part.set_params(scoring=get_scorer(scoring).set_score_request(sample_weight=is_model))


def _with_members(estimator: Estimator) -> Iterator[Estimator]:
    yield estimator
    for member in _members(estimator):
        yield from _with_members(member)


def _is_undecided(part: Estimator, method: str) -> bool:
    requests = getattr(part._get_metadata_request(), method).requests  # type: ignore[attr-defined]
    return _WEIGHT in requests and requests[_WEIGHT] is None
