"""KGpip: AutoML that starts from the pipelines that did well on similar tables."""

from functools import partial
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from hugiml.kgpip.estimator import KGpip

__all__ = ["KGpip"]

_EXTRA = {"flaml", "lightgbm", "xgboost"}


def __getattr__(name: str) -> type:
    """The estimator loads on first use. Without its extra it can be imported, but not called."""
    if name != "KGpip":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from hugiml.kgpip.estimator import KGpip
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _EXTRA:
            raise
        refuse = staticmethod(partial(_refuse, missing))
        return type(name, (), {"__init__": refuse, "from_json": refuse})
    return KGpip


def _refuse(missing: str, *args: object, **kwargs: object) -> NoReturn:
    message = f"KGpip needs {missing}, which comes with hugiml-bench's `automl` extra"
    raise ModuleNotFoundError(message, name=missing)
