"""KGpip: AutoML that starts from the pipelines that did well on similar tables."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hugiml.kgpip.estimator import KGpip

__all__ = ["KGpip"]

_EXTRA = {"flaml", "jax", "lightgbm", "optax", "xgboost"}


def __getattr__(name: str) -> Any:
    """The estimator loads on first use, since the rest of the package works without its extra."""
    if name != "KGpip":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from hugiml.kgpip.estimator import KGpip
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _EXTRA:
            raise
        message = f"KGpip needs {missing}: pip install 'hugiml-bench[automl]'"
        raise ModuleNotFoundError(message, name=missing) from None
    return KGpip
