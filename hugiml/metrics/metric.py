"""A metric: its function, its direction, its best value, and the output that it scores."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from inspect import Parameter, signature
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from hugiml.errors import InputError, unknown_name
from hugiml.metrics.outputs import Classes, Method, Outputs

Better = Literal["higher", "lower"]
Needs = Literal["labels", "proba", "scores", "values"]

CLASSIFICATION = ("binary", "multiclass")


@dataclass(frozen=True, eq=False)
class Metric:
    """A score of your own, by which models are tuned, ranked and gated.

    Parameters
    ----------
    name
        What `--bench-metric` and the results call it.
    function
        `function(y_true, output)` gives one number. `y_true` holds your own labels. It also gets
        `sample_weight`, `pos_label` and, with probabilities, `labels`, if its signature has them.
    better
        "higher" for a score, "lower" for a loss.
    needs
        The output to score: predicted "labels", predicted "values" of a regression, "proba", or
        "scores", which are any numbers that rank the rows. For two classes the last two are those
        of the positive class; for more, a column for each class in sorted order.
    best
        The value that no model can beat, if there is one. The search then drops a candidate as
        soon as it can no longer win.
    tasks
        Those that it suits, if not all that `needs` allows.

    Examples
    --------
    >>> from hugiml import Metric, compare
    >>> def errors(y_true, predicted):
    ...     return (y_true != predicted).mean()
    >>> metric = Metric("errors", errors, better="lower", needs="labels")
    >>> compare("logistic-regression", "SpectorGrade", metric=metric).results.metric.tolist()
    ['errors']
    """

    name: str
    function: Callable[..., float]
    better: Better
    needs: Needs
    _: KW_ONLY
    best: float | None = None
    tasks: Collection[str] = ()

    def __post_init__(self) -> None:
        name = self.name
        is_line = isinstance(name, str) and name.isprintable() and name == name.strip()
        if not is_line or name in ("", "all") or "," in name or "=" in name:
            raise InputError(
                f"a metric's name must be one line of text without ',' or '=', and not 'all': "
                f"{name!r}"
            )
        if not callable(self.function):
            raise InputError(f"metric {name!r}: {self.function!r} is not a function")
        for argument, kind in (("better", Better), ("needs", Needs)):
            if (value := getattr(self, argument)) not in get_args(kind):
                raise unknown_name(f"{argument}= of metric {name!r}:", str(value), get_args(kind))
        possible = ("regression",) if self.needs == "values" else CLASSIFICATION
        tasks = (self.tasks,) if isinstance(self.tasks, str) else tuple(self.tasks) or possible
        if not set(tasks) <= set(possible):
            raise InputError(
                f"metric {name!r} needs {self.needs}, so its tasks can be {' and '.join(possible)}"
            )
        object.__setattr__(self, "tasks", tasks)

    @property
    def sign(self) -> int:
        """What a score is multiplied by so that higher is better."""
        return 1 if self.better == "higher" else -1

    @property
    def takes_weights(self) -> bool:
        kinds = (parameter.kind for parameter in self._parameters.values())
        return "sample_weight" in self._parameters or Parameter.VAR_KEYWORD in kinds

    def methods(self, classes: Classes | None) -> tuple[Method, ...]:
        """A model's methods that can be scored, in the order that scikit-learn prefers."""
        if self.needs == "proba":
            return ("predict_proba",)
        if self.needs == "scores":
            return ("decision_function", "predict_proba")
        return ("predict",)

    def method_of(self, model: object, classes: Classes | None) -> Method:
        """The method of this model whose output is scored."""
        methods = self.methods(classes)
        for method in methods:
            if hasattr(model, method):
                return method
        lacks = f"no {methods[0]}" if len(methods) == 1 else f"neither {' nor '.join(methods)}"
        raise InputError(f"{type(model).__name__} has {lacks}, which {self.name} needs")

    def output_in(self, outputs: Outputs, classes: Classes | None) -> np.ndarray | None:
        """The one to score among a model's stored outputs, or None if it has none that will do."""
        return next((outputs[m] for m in self.methods(classes) if m in outputs), None)

    def score(
        self,
        y: ArrayLike,
        output: np.ndarray,
        classes: Classes | None,
        weights: np.ndarray | None = None,
    ) -> float:
        """Score what `output_of` gives. A loss is not negated, and NaN means undefined."""
        y = np.asarray(y)
        if len(output) != len(y):
            raise ValueError(f"the model gave {len(output):,} outputs for {len(y):,} rows")
        if output.dtype.kind == "f" and not np.isfinite(output).all():
            raise ValueError("the model's output contains NaN or infinity")
        if weights is not None and not self.takes_weights:
            raise InputError(f"the metric {self.name} takes no sample_weight")
        return float(self._compute(y, output, classes, weights))

    def check_positive_class(self, classes: Classes | None) -> None:
        """Refuse a function that takes the second label for the positive one, where it is not.

        scikit-learn's `roc_auc_score` and `log_loss` do, and would reward the worst model.
        """
        if classes is None or len(classes) > 2 or classes.positive == 1:
            return
        if self.needs not in ("proba", "scores"):
            return
        codes = np.arange(100) % 2
        sure = np.where(np.eye(2, dtype=bool)[codes], 0.99, 0.01)
        right, wrong = (self.score(classes.labels[codes], p, classes) for p in (sure, 1 - sure))
        if self.sign * right < self.sign * wrong:
            label = classes.labels.tolist()[classes.positive]
            raise InputError(
                f"the metric {self.name} prefers wrong predictions to right ones. It gets your "
                f"labels and the probability of the positive class, {label!r}: give its function "
                f"an argument pos_label, and compare y_true with that"
            )

    def _compute(
        self, y: np.ndarray, output: np.ndarray, classes: Classes | None, weights: np.ndarray | None
    ) -> float:
        if classes is not None and classes.given is not None:
            output = classes.as_given(output) if self.needs == "labels" else output
            y, classes = classes.as_given(y), Classes(classes.given, classes.positive)
        offered: dict[str, object] = {}
        if classes is not None and len(classes) == 2:
            offered["pos_label"] = classes.labels.tolist()[classes.positive]
        if classes is not None and output.ndim == 2:
            offered["labels"] = classes.labels
            output = output[:, classes.positive] if len(classes) == 2 else output
        keywords = {name: value for name, value in offered.items() if name in self._parameters}
        if weights is not None:
            keywords["sample_weight"] = weights.copy()
        elif "sample_weight" in self._parameters:
            keywords["sample_weight"] = None
        # Copies, because the function may write to them.
        return self.function(y.copy(), output.copy(), **keywords)

    @property
    def _parameters(self) -> dict[str, Parameter]:
        try:
            return dict(signature(self.function).parameters)
        except ValueError:  # some compiled functions have no signature
            return {}
