import json

import pytest

from hugiml.errors import InputError
from hugiml.kgpip.graphs import skeletons
from hugiml.kgpip_training.scripts import read_scripts

HEAD = """
import pandas as pd, xgboost as xgb, sklearn.svm
from sklearn import ensemble, preprocessing as pp
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA as Reduce
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
df = pd.read_csv("train.csv")
X, X_test, y, y_test = train_test_split(df.drop(columns="y"), df.y)
"""
CODE = {
    "m = sklearn.svm.SVC()\nZ = pp.StandardScaler().fit_transform(X)\nm.fit(Z, y)": [
        "standardise svm"
    ],
    "Z = Reduce().fit(X).transform(X)\nRidge().fit(X, y)": ["linear"],
    "Ridge().fit(X, pp.StandardScaler().fit_transform(y))": ["linear"],
    "unused = sklearn.svm.SVC()\nRidge().fit(X.quantile(0.5), y)": ["linear"],
    "X[['a']] = pp.MinMaxScaler().fit_transform(X[['a']])\nRidge().fit(X, y)": [
        "standardise linear"
    ],
    "cross_val_score(make_pipeline(Reduce(), Ridge()), X, y)": ["pca linear"],
    "s = [('a', Reduce())]\ns.append(('b', Ridge()))\nGridSearchCV(Pipeline(s), {}).fit(X, y)": [
        "pca linear"
    ],
    "for m in [Ridge(), ensemble.ExtraTreesRegressor()]:\n m.fit(X, y)": ["linear", "extra-trees"],
    "if a:\n m = Ridge()\nelse:\n m = xgb.XGBRegressor()\nm.fit(X, y)": ["linear", "xgboost"],
    "def f(t):\n return f(pd.get_dummies(t))\nxgb.train({}, xgb.DMatrix(f(X)))": [
        "one-hot xgboost"
    ],
    "from sklearn.neighbors import *\nKNeighborsClassifier().fit(X, y)": ["neighbours"],
    "class Job:\n def run(self):\n  Ridge().fit(pd.read_parquet('a'), y)": ["linear"],
}


def found(folder, say=pytest.fail):
    pipelines = read_scripts(folder, say)
    steps = [skeletons(graph)[0] for graph, _ in pipelines]
    return [" ".join([*one.preprocessors, one.learner]) for one in steps]


@pytest.mark.parametrize("code", CODE)
def test_data_is_followed_to_its_learner(tmp_path, code):
    (tmp_path / "a.py").write_text(HEAD + code)
    assert found(tmp_path) == CODE[code]


def test_a_column_transformer_branches(tmp_path):
    (tmp_path / "a.py").write_text(
        HEAD
        + "c = ColumnTransformer([('n', pp.StandardScaler(), n), ('c', pp.OneHotEncoder(), c)])"
        "\nPipeline(steps=[('c', c), ('m', Ridge())]).fit(X, y)"
    )
    [(graph, _)] = read_scripts(tmp_path, pytest.fail)
    assert graph.labels[2:] == ("standardise", "one-hot", "linear")
    assert graph.edges == {(0, 1), (1, 2), (1, 3), (2, 4), (3, 4)}


def test_literal_hyperparameters_are_found_through_variables(tmp_path):
    (tmp_path / "a.py").write_text(
        HEAD + "depth = 4\np = {'eta': 0.1, 'gamma': f()}\n"
        "xgb.XGBClassifier(max_depth=depth, n_jobs=-1, **p).fit(X, y)"
    )
    [(_, literals)] = read_scripts(tmp_path, pytest.fail)
    assert literals == {"max_depth": 4, "n_jobs": -1, "eta": 0.1}


def test_a_notebook_is_read_through_its_magics(tmp_path):
    sources = [
        ["%matplotlib inline\n", "files = !ls\n", "pd.read_csv?\n", HEAD],
        "%%bash\nfor f in *; do echo $f; done",
        "%%time\nZ = Reduce().fit_transform(X)",
        "print('%d'\n % 3)",
        "if a:\n    !pip list\n%time Ridge().fit(Z, y)",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    cells.append({"cell_type": "markdown", "source": "Not Python at all."})
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    assert found(tmp_path) == ["pca linear"]


def test_nothing_is_run_and_broken_files_are_named(tmp_path):
    witness = tmp_path / "ran"
    calls = "".join(f"def f{n + 1}():\n f{n}(); f{n}()\n" for n in range(40))
    broken = {"b.py": "print 'old'", "c.ipynb": "[]", "d.py": calls, "e.py": "1" + "+1" * 9000}
    good = f"open({str(witness)!r}, 'w')\n{HEAD}Ridge().fit(X, y)"
    for name, text in {"a.py": good, **broken}.items():
        (tmp_path / name).write_text(text)
    said = []
    assert found(tmp_path, said.append) == ["linear"]
    assert all(name in line for name, line in zip(broken, said, strict=True))
    assert not witness.exists()


def test_a_folder_without_pipelines_is_refused(tmp_path):
    with pytest.raises(InputError, match="no script or notebook"):
        found(tmp_path)
