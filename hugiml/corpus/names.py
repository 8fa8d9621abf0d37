"""From other libraries' names for things to the names of KGpip's steps."""

import re

from hugiml.kgpip.graphs import READER, ROOT, Graph, rooted

# A class is listed without its Classifier or Regressor. Lower-case names are FLAML's.
_SYNONYMS = {
    "lightgbm": "LGBM HistGradientBoosting GradientBoosting CatBoost lgbm histgb catboost",
    "xgboost": "XGB xgb_limitdepth",
    "random-forest": "RandomForest XGBRF rf",
    "extra-trees": "ExtraTrees extra_tree",
    "linear": "LinearRegression LogisticRegression LogisticRegressionCV Ridge RidgeCV "
    "RidgeClassifierCV Lasso LassoCV LassoLars ElasticNet ElasticNetCV BayesianRidge Huber SGD "
    "Perceptron LinearSVC LinearSVR LinearDiscriminantAnalysis lrl1 lrl2 sgd enet lassolars svc",
    "svm": "SVC SVR NuSVC NuSVR KernelRidge",
    "neighbours": "KNeighbors RadiusNeighbors kneighbor",
    "mlp": "MLP",
    "tfidf": "TfidfVectorizer TfidfTransformer CountVectorizer HashingVectorizer",
    "one-hot": "OneHotEncoder DictVectorizer get_dummies",
    "target-encode": "TargetEncoder",
    "select": "SelectKBest SelectPercentile SelectFpr SelectFromModel RFE RFECV",
    "quantile": "QuantileTransformer PowerTransformer quantile_transform",
    "standardise": "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler",
    "pca": "PCA IncrementalPCA KernelPCA TruncatedSVD",
}
_STEPS = {name: step for step, names in _SYNONYMS.items() for name in (step, *names.split())}


def step_named(name: str) -> str | None:
    """The step for a class, for one of FLAML's learners, or for a step's own name."""
    return _STEPS.get(re.sub("(Classifier|Regressor)$", "", name))


def step_called(path: str) -> str | None:
    """The step that a dotted call belongs to, as in `sklearn.svm.SVC.predict` or `xgboost.train`."""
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
