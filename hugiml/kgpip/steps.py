"""The steps that advice can name. Their names also label the nodes of pipeline graphs."""

from dataclasses import dataclass

LEARNERS = (
    "lightgbm",
    "xgboost",
    "random-forest",
    "extra-trees",
    "linear",
    "svm",
    "neighbours",
    "mlp",
)
# In the order in which they run.
PREPROCESSORS = (
    "tfidf",
    "target-encode",
    "select",
    "quantile",
    "standardise",
    "spline",
    "one-hot",
    "pca",
)


@dataclass(frozen=True)
class Skeleton:
    """A pipeline without its hyperparameters. Whatever else a table needs is added when it runs."""

    preprocessors: tuple[str, ...]
    learner: str
