"""From other libraries' names for things to the names of KGpip's steps."""

import re

from hugiml.kgpip.graphs import READER, ROOT, Graph, rooted
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.spaces import SPACES

# Of scikit-learn, the boosters, FLAML and AutoGluon, without what _VARIANT matches.
_SYNONYMS = {
    "lightgbm": "LGBM LightGBM HistGradientBoosting GradientBoosting CatBoost lgbm histgb catboost",
    "xgboost": "XGB XGBoost xgb_limitdepth",
    "random-forest": "RandomForest XGBRF rf",
    "extra-trees": "ExtraTrees extra_tree",
    "linear": "LinearRegression LogisticRegression LogisticRegressionCV Ridge RidgeCV "
    "RidgeClassifierCV Lasso LassoCV LassoLars ElasticNet ElasticNetCV BayesianRidge Huber SGD "
    "Perceptron LinearSVC LinearSVR LinearDiscriminantAnalysis lrl1 lrl2 sgd enet lassolars svc",
    "svm": "SVC SVR NuSVC NuSVR KernelRidge",
    "neighbours": "KNeighbors RadiusNeighbors kneighbor",
    "mlp": "MLP NeuralNetTorch NeuralNetFastAI",
    "tfidf": "TfidfVectorizer TfidfTransformer CountVectorizer HashingVectorizer",
    "one-hot": "OneHotEncoder DictVectorizer get_dummies",
    "target-encode": "TargetEncoder",
    "select": "SelectKBest SelectPercentile SelectFpr SelectFromModel RFE RFECV",
    "quantile": "QuantileTransformer PowerTransformer quantile_transform",
    "standardise": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler",
    "spline": "SplineTransformer",
    "pca": "PCA IncrementalPCA KernelPCA TruncatedSVD",
}
_STEPS = {name: step for step, names in _SYNONYMS.items() for name in (step, *names.split())}
_VARIANT = re.compile(r"(Classifier|Regressor|Gini|Entr|MSE|Unif|Dist|XT|Large)?(_BAG_L\d)?$")
_SETTINGS = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "lambda_l2": "reg_lambda",
    "min_data_in_leaf": "min_child_samples",
    "n_neighbors": "neighbours",
    "learning_rate_init": "learning_rate",
}


def step_named(name: str) -> str | None:
    """The step for a class, for another system's learner, or for a step's own name."""
    return _STEPS.get(_VARIANT.sub("", name))


def usable_settings(learner: str, given: Settings) -> Settings:
    """The hyperparameters that KGpip tunes and that are in its range, under its names."""
    named = {_SETTINGS.get(name, name): value for name, value in given.items()}
    if learner == "linear" and "alpha" in named:
        named["penalty"] = named["alpha"]
    if learner == "linear" and isinstance(inverse := named.get("C"), int | float) and inverse:
        named["penalty"] = 1 / inverse
    return {
        name: named[name]
        for name, kind in SPACES[learner].items()
        if kind.tuned and name in named and kind.allows(named[name])
    }


def step_called(path: str) -> str | None:
    """The step of a dotted call, such as `sklearn.svm.SVC.predict` or `xgboost.train`."""
    library, *parts = path.split(".")
    if library in ("xgboost", "lightgbm") and parts[:1] in (["train"], ["cv"]):
        return library
    # Modules and methods such as `svm` and `quantile` are not steps.
    classes = (part for part in parts if not part.islower() or "_" in part)
    return next(filter(None, map(step_named, classes)), None)


def in_steps(graph: Graph) -> Graph:
    """A graph of library calls, with all the calls of one step merged into a node of its name."""
    labels = [step_called(label) or f"call {label}" for label in graph.labels[len(ROOT) :]]
    merged = {label: node for node, label in enumerate(dict.fromkeys(labels), len(ROOT))}
    place = [0, READER, *(merged[label] for label in labels)]
    return rooted(merged, ((place[a], place[b]) for a, b in graph.edges if place[a] != place[b]))
