"""An identity changes with all that can move a score, and with little else."""

import functools
import importlib
import os
import shutil
import subprocess
import sys
from base64 import urlsafe_b64encode
from copy import deepcopy
from dataclasses import replace
from hashlib import sha256
from types import ModuleType

import cloudpickle
import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from hugiml.foreign.host import Foreign
from hugiml.run.identity import identity_of, user_modules

# Each number from 11 up is something that can move the model's scores.
PROJECT = {
    "user_models.py": """
import dataclasses, enum, functools, importlib, logging, re, threading
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import user_package

class Settings:
    def __getattr__(self, name):
        return {"scale": 11}[name]

@dataclasses.dataclass
class Config:
    depth: int = 12

class Kind(enum.Enum):
    SOFT = "soft"
    HARD = 13

CONFIG, CALLS = Config(), []

def scaler(factor):
    return functools.cache(lambda X: X * factor)

class Mine(BaseEstimator):
    fits = 0
    def __init__(self, extras=None):
        self.extras = extras
    def fit(self, X, y):
        from user_late import late
        importlib.import_module("user_named")
        Mine.fits += 1
        CALLS.append(1)
        self.depth = CONFIG.depth
        self.depth += 1
        return self

extras = [Settings(), Kind.SOFT, threading.Lock(), logging.getLogger("user"), re.compile("x")]
MODEL = make_pipeline(FunctionTransformer(scaler(14)), Mine([*extras, {"a", "b", "c"}]))
""",
    "user_late.py": "import user_deep\nlate = 15",
    "user_deep.py": "deep = 16",
    "user_named.py": "named = 17",
    "user_package/__init__.py": "top = 18",
    "user_package/never_imported.py": "from .user_data import x\nplugin = 19",
    "user_package/data/folds.csv": "[20]",
    "user_package/baseline/run.json": "{}",
    "user_package/baseline/folds.csv": "a run's file",
    "user_package/.DS_Store": "a hidden file",
    "user_package/user_data.py": "x = 0",
    "user_data/large.csv": "a namesake",
    "user_unrelated.py": "unrelated = 0",
}
CELL = """
import numpy as np
from sklearn.naive_bayes import GaussianNB
SCALE, UNUSED = 11, 0
def helper(X, shift=12):
    from user_late import late
    return np.abs(X) * SCALE + shift + 13
class Mine(GaussianNB):
    floor = 14
    @property
    def bias(self):
        return 21
    def fit(self, X, y):
        return super().fit([helper(row) for row in X], y)
"""


def identity(model, **more):
    return identity_of({"estimator": model, **more}, ("nested_cv",))


def changed(before, after):
    return {name for name, part in before.parts.items() if part != after.parts[name]}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    importlib.invalidate_caches()


def forget():
    for name in [name for name in sys.modules if name.startswith("user_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def _fresh_imports(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    forget()


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the project afresh, with one piece of its text replaced."""
    monkeypatch.syspath_prepend(tmp_path)

    def load(old="", new=""):
        assert not old or "".join(PROJECT.values()).count(old) == 1
        forget()
        write(tmp_path, {name: text.replace(old, new) for name, text in PROJECT.items()})
        return importlib.import_module("user_models").MODEL

    return load


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution as pip would, and imports nothing."""
    site = tmp_path / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, version, files, direct_url=None):
        forget()
        for old in site.glob(f"{name}-*"):
            shutil.rmtree(old)
        hashes = {f: urlsafe_b64encode(sha256(t.encode()).digest()) for f, t in files.items()}
        about = {
            "METADATA": f"Name: {name}\nVersion: {version}\n",
            "RECORD": "".join(f"{f},sha256={h.decode()},1\n" for f, h in hashes.items()),
        } | ({"direct_url.json": direct_url} if direct_url else {})
        before = site.stat().st_mtime_ns
        write(site, files | {f"{name}-{version}.dist-info/{f}": t for f, t in about.items()})
        os.utime(site, ns=(before + 10**9,) * 2)  # a real installation takes a while

    return install


@pytest.mark.parametrize("number", range(11, 21))
def test_code_changes_with_any_file_that_the_model_can_reach(load, number):
    assert changed(identity(load()), identity(load(str(number), "99"))) == {"code"}


@pytest.mark.parametrize("old", ["unrelated = 0", "a run's file", "a hidden file", "a namesake"])
def test_other_files_do_not_count(load, old):
    assert identity(load()) == identity(load(old, "other = 1"))


def test_fitting_importing_and_pickling_change_nothing(load):
    model = load()
    before = identity(model)
    model[-1].__class__().fit([], [])
    importlib.import_module("user_unrelated")
    importlib.import_module("user_package.never_imported")
    assert sys.modules["user_models"].Mine.fits == 1
    assert identity(model) == before
    assert not before.is_stock
    assert {"user_models", "user_late"} <= {module.__name__ for module in user_modules()}
    assert {np, sklearn, os, sys.modules["hugiml"]}.isdisjoint(user_modules())


def test_another_process_in_another_checkout_gets_the_same_identity(load, tmp_path_factory):
    expected = identity(load(), grid={"C": stats.loguniform(1, 9)})
    checkout = tmp_path_factory.mktemp("checkout")
    write(checkout, PROJECT)
    code = (
        "from user_models import MODEL; from hugiml.run.identity import identity_of;"
        "from scipy.stats import loguniform;"
        "print(identity_of({'estimator': MODEL, 'grid': {'C': loguniform(1, 9)}}, ('nested_cv',)))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=checkout, env=environment)
    assert printed.decode().strip() == str(expected)


def in_a_cell(monkeypatch, source, name="cell-1"):
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    exec(compile(source, name, "exec"), vars(main))
    return identity(main.Mine())


@pytest.mark.parametrize("number", [11, 12, 13, 14, 15, 21])
def test_a_class_from_a_notebook_counts_by_all_that_it_uses(load, monkeypatch, number):
    load()
    before = in_a_cell(monkeypatch, CELL)
    assert before == in_a_cell(monkeypatch, "\n\n" + CELL.replace("11, 0", "11, 1"), "cell-2")
    assert not before.is_stock
    load("15", "99" if number == 15 else "15")
    assert changed(before, in_a_cell(monkeypatch, CELL.replace(str(number), "99"))) == {"code"}


def test_closures_and_lambdas_of_one_file_are_told_apart():
    def of_depth(depth):
        class Deep(SVC):
            levels = depth

        return Deep()

    def times(factor):
        return FunctionTransformer(lambda X: X * factor)

    made = [type("Made", (SVC,), {"depth": depth})() for depth in (1, 2)]
    lambdas = [FunctionTransformer(lambda X: X + 1), FunctionTransformer(lambda X: X - 1)]
    models = [of_depth(1), of_depth(2), times(1), times(2), *made, *lambdas]
    identities = [identity(model) for model in models]
    assert len({found.parts["code"] for found in identities}) == len(models)
    assert not any(found.is_stock for found in identities)
    assert identity(of_depth(1)) == identities[0]
    assert identity(cloudpickle.loads(cloudpickle.dumps(models[0]))) == identities[0]


def test_each_ingredient_has_its_own_digest():
    def of(model=None, grid=None, preprocessing=None):
        return identity(model or SVC(), grid=grid or {"C": [1, 2]}, preprocessing=preprocessing)

    assert of().is_stock
    assert changed(of(), of(SVC(gamma=0.1))) == {"estimator"}
    assert changed(of(), of(grid={"C": [2, 1]})) == {"grid"}  # the order breaks ties
    assert changed(of(), of(grid={"C": np.array([1, 2])})) == {"grid"}
    assert changed(of(), of(preprocessing=StandardScaler())) == {"preprocessing"}


def test_a_distribution_counts_by_its_parameters_and_not_by_its_generator():
    def spaces():
        sample = stats.rv_discrete(values=([1, 2], [0.5, 0.5]))
        return [stats.uniform(0, 1), stats.uniform(0, 2), stats.randint(0, 2), sample]

    before = [identity(SVC(), grid=space) for space in deepcopy(spaces())]
    np.random.random()
    assert [identity(SVC(), grid=space) for space in deepcopy(spaces())] == before
    assert len({found.parts["grid"] for found in before}) == len(before)
    assert all(found.is_stock for found in before)


def test_a_stock_estimator_is_not_stock_once_patched_or_given_a_file(monkeypatch, tmp_path):
    assert identity(make_pipeline(FunctionTransformer(np.log1p), GaussianNB())).is_stock
    (tmp_path / "splits.json").touch()
    assert not identity(SVC(kernel=str(tmp_path / "splits.json"))).is_stock
    before = identity(GaussianNB())
    monkeypatch.setattr(GaussianNB, "predict", lambda self, X: 0, raising=False)
    assert "code" in changed(before, identity(GaussianNB()))


def test_a_foreign_factory_counts_by_its_source_and_environment_but_not_its_path():
    foreign = Foreign("/a/python", "make.py", "make", "source", {"numpy": "1"})
    before = identity(foreign)
    assert not before.is_stock
    assert identity(replace(foreign, python="/b/python")) == before
    assert changed(before, identity(replace(foreign, source="other"))) == {"estimator"}
    assert changed(before, identity(replace(foreign, versions={"numpy": "2"}))) == {"estimator"}


def test_a_value_too_deep_to_read_is_never_the_same():
    deep = functools.reduce(lambda inner, _: [inner], range(5000), [])
    assert "code" in changed(identity(deep), identity(deep))


LIBRARY = "from sklearn.svm import SVC\nclass Mine(SVC): pass\n"


@pytest.mark.parametrize("direct_url", [None, '{"url": "file:///mine.whl", "archive_info": {}}'])
def test_a_rebuilt_wheel_refits_its_own_model_and_no_stock_one(install, direct_url):
    def build(helper):
        files = {"user_lib/__init__.py": LIBRARY, "user_lib/helper.py": helper}
        install("user_lib", "1.0", files, direct_url)
        return identity(importlib.import_module("user_lib").Mine()), identity(SVC())

    own, stock = build("a = 1")
    assert (own.is_stock, own.libraries["user-lib"]) == (False, "1.0")
    assert build("a = 1") == (own, stock)
    rebuilt, stock_after = build("a = 2")
    assert "code" in changed(own, rebuilt)
    assert stock_after == stock


def test_own_code_depends_on_every_distribution(install, load, tmp_path):
    source = tmp_path / "src"
    write(source, {"user_editable/__init__.py": "a = 1"})
    editable = '{"url": "file:///src", "dir_info": {"editable": true}}'
    install("user_project", "1.0", {"user_project.pth": str(source)}, editable)
    install("user_other", "1.0", {"user_other.py": ""})
    own, stock = identity(load()), identity(SVC())
    install("user_other", "1.1", {"user_other.py": ""})
    upgraded = identity(load())
    write(source, {"user_editable/__init__.py": "a = 2"})
    assert changed(own, upgraded) == changed(upgraded, identity(load())) == {"libraries"}
    assert identity(SVC()) == stock


def test_a_stock_model_depends_on_its_libraries_and_their_requirements(install):
    booster = pytest.importorskip("lightgbm").LGBMClassifier()
    svc, boosted = identity(SVC()), identity(booster)
    assert svc.libraries == {"scikit-learn": sklearn.__version__}
    install("lightgbm", "99", {"lightgbm/newer.txt": ""})
    assert (identity(SVC()), changed(boosted, identity(booster))) == (svc, {"libraries"})
    install("joblib", "99", {"joblib/newer.txt": ""})
    assert changed(svc, identity(SVC())) == {"libraries"}
