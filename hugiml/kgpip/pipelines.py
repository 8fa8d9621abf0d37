"""From a skeleton to a scikit-learn pipeline that runs on a given table."""

from dataclasses import dataclass

from lightgbm.basic import LightGBMError
from sklearn.pipeline import Pipeline

from hugiml.kgpip import generated, preprocessors
from hugiml.kgpip.learners import boosters, classic, kernel, mlp, process
from hugiml.kgpip.learners.base import Learner
from hugiml.kgpip.losses import Loss
from hugiml.kgpip.plain import JsonObject, Settings
from hugiml.kgpip.preprocessors import ColumnScreen
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip.table import EncodedRows

# In the order in which they run.
STEPS: dict[str, type[preprocessors.Preprocessor]] = {
    "tfidf": preprocessors.Tfidf,
    "text-score": preprocessors.TextScore,
    "arithmetic": generated.Arithmetic,
    "cross-encode": generated.CrossEncode,
    "target-encode": preprocessors.TargetEncode,
    "impute": preprocessors.Impute,
    "select": preprocessors.Select,
    "quantile": preprocessors.Quantile,
    "standardise": preprocessors.Standardise,
    "spline": preprocessors.Spline,
    "one-hot": preprocessors.OneHot,
    "pca": preprocessors.Whiten,
}
MODELS: dict[str, type[Learner]] = {
    "lightgbm": boosters.LightGBMLearner,
    "xgboost": boosters.XGBoostLearner,
    "random-forest": classic.RandomForestLearner,
    "extra-trees": classic.ExtraTreesLearner,
    "linear": classic.LinearLearner,
    "svm": kernel.KernelLearner,
    "gaussian-process": process.GaussianProcessLearner,
    "neighbours": classic.NeighboursLearner,
    "mlp": mlp.MLPLearner,
}
FIT_ERRORS = (ValueError, MemoryError, LightGBMError)
_TAKE_GAPS = ("lightgbm", "xgboost")
FORESTS = ("random-forest", "extra-trees")
TREES = (*_TAKE_GAPS, *FORESTS)


@dataclass(frozen=True)
class FitContext:
    """What every pipeline on one table has in common."""

    classes: int = 0  # 0 for regression
    loss: Loss = "squared"
    most_numbers: int | None = None  # if the table has more, each pipeline begins by choosing

    def screening(self) -> list[tuple[str, ColumnScreen]]:
        """The first step, or none."""
        most = self.most_numbers
        return [] if most is None else [("screen", ColumnScreen(self.classes, most=most))]


@dataclass(frozen=True)
class PipelineSpec:
    """All that is needed to fit one pipeline."""

    steps: tuple[str, ...]
    learner: str
    settings: Settings

    def described(self) -> JsonObject:
        settings = dict(self.settings)
        return {"steps": list(self.steps), "learner": self.learner, "hyperparameters": settings}

    def build(self, problem: FitContext, seed: int) -> Pipeline:
        steps = [(name, STEPS[name](problem.classes, seed)) for name in self.steps]
        learner = MODELS[self.learner](self.settings, problem.classes, seed, problem.loss)
        return Pipeline([*problem.screening(), *steps, (self.learner, learner)])


def steps_for(skeleton: Skeleton, rows: EncodedRows) -> tuple[str, ...]:
    """The skeleton's steps that have something to work on, and those that it cannot do without."""
    steps = set(skeleton.preprocessors)
    if skeleton.learner not in TREES:
        steps |= {"standardise", "one-hot"}
    if steps & {"pca", "spline"}:
        steps.add("standardise")
    if skeleton.learner not in _TAKE_GAPS or steps & {"quantile", "standardise"}:
        steps.add("impute")
    if not rows.codes.shape[1]:
        steps -= {"one-hot", "target-encode"}
    if rows.numbers.shape[1] < 2:
        steps.discard("arithmetic")
    steps -= {"tfidf", "text-score"}
    if rows.words is not None:
        steps |= {"tfidf"} if skeleton.learner == "linear" else {"tfidf", "text-score"}
    return tuple(name for name in STEPS if name in steps)
