import functools
import importlib
import os
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hugiml.nested_cv.model import Model
from hugiml.nested_cv.steps import ModelRecipe
from hugiml.run import origins
from hugiml.run.identity import recipe_identity

PROJECT = {
    "user_models.py": """
import dataclasses, enum, functools, itertools, logging, re, threading
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.steps import ModelRecipe
from numpy.random import normal
import user_helpers

OFFSET = user_helpers.read(15)
SHRINK = 0.11
SETTINGS = {"depth": 12, "names": {"a", "b", "c"}}
WEIGHTS = np.array([13.0])
PATTERN, LOCK, LOG = re.compile("x14"), threading.Lock(), logging.getLogger("user")
CALLS, COUNTS, TOTAL, TICKETS = [], {"fits": 0, "offset": OFFSET}, 0, itertools.count()
first, second = lambda: 1, lambda: 2

class Kind(enum.Enum):
    SOFT = 16

@dataclasses.dataclass
class Options:
    rate: float
    extras: list = dataclasses.field(default_factory=list)

class Tally:
    def __init__(self):
        self.hits = 0
    def hit(self):
        self.hits += 1

OPTIONS, TALLY = Options(0.17), Tally()

@functools.cache
def helper(n):
    return helper(n - 1) if n else SHRINK * 18

def scaler(factor):
    uses = 0
    def scale(X):
        nonlocal uses
        uses = uses + 1
        return X * factor
    return scale

class Step(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self
    def transform(self, X):
        return X + 19

class Base(BaseEstimator):
    floor = 20
    fits = 0
    @property
    def bias(self):
        return 21
    @staticmethod
    def clip(x, limit=22):
        return np.clip(x, a_min=0, a_max=limit)

class Mine(Base):
    def fit(self, X, y):
        global TOTAL
        from user_late import late
        TOTAL += 1
        Base.fits += 1
        COUNTS["fits"] = COUNTS.get("fits", 0) + 1
        CALLS.append((next(TICKETS), TALLY.hit()))
        with LOCK:
            LOG.debug("%s", [helper(2) * w for w in WEIGHTS if "x" in {"x", "y", "z"}])
        self.state_ = SETTINGS, PATTERN, Kind.SOFT, OPTIONS, first() - second(), late(), normal()
        return user_helpers.finish(self)

def unrelated():
    return 23

user_helpers.configure(24)
pipeline = make_pipeline(Step(), FunctionTransformer(scaler(25)), Mine())
RECIPE = ModelRecipe(Model("mine", pipeline), None, 0)
""",
    "user_helpers.py": """
from user_deep import deep
LEVEL = None
def configure(level):
    global LEVEL
    LEVEL = level
def read(value):
    return value
def finish(model):
    return deep(model, LEVEL, 26)
""",
    "user_deep.py": "def deep(model, *settings):\n    model.mark_ = 27\n    return model",
    "user_late.py": "def late():\n    return 28",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the project afresh, with one piece of its text replaced."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for file in PROJECT:
            sys.modules.pop(file.removesuffix(".py"), None)

    def load(old="", new=""):
        assert not old or "".join(PROJECT.values()).count(old) == 1
        forget()
        for file, text in PROJECT.items():
            (tmp_path / file).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return importlib.import_module("user_models").RECIPE

    yield load
    forget()


def changed(before, after):
    return {key for key in before if before[key] != after[key]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((str(number), "99") for number in range(11, 29) if number != 23),
        ("first, second =", "second, first ="),
        ("a_min=0, a_max=limit", "a_max=0, a_min=limit"),
        ("first() - second()", "first() + second()"),
        ('"a", "b", "c"', '"a", "b"'),
    ],
)
def test_code_changes_with_anything_that_the_model_reaches(load, old, new):
    assert changed(recipe_identity(load()), recipe_identity(load(old, new))) == {"code"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 23", "return 99"),
        ("SHRINK = ", "\n\n# a comment\nSHRINK = "),
        ("class Base(", "class Other(BaseEstimator):\n    fits = 5\n\nclass Base("),
        ("LEVEL = None", "\n\nLEVEL = None"),
    ],
)
def test_nothing_changes_with_layout_or_unrelated_code(load, old, new):
    assert recipe_identity(load()) == recipe_identity(load(old, new))


def test_nothing_changes_when_counters_move(load):
    recipe = load()
    before = recipe_identity(recipe)
    recipe.estimator().fit(np.ones((2, 2)), [0, 1])
    assert sys.modules["user_models"].TOTAL == 1
    assert recipe_identity(recipe) == before


def test_nothing_changes_when_the_code_is_pickled_by_value():
    class Counting(SVC):
        fits = 0

        def fit(self, X, y):
            type(self).fits += 1

    recipe = ModelRecipe(Model("m", Counting()), None, 0)
    before = recipe_identity(recipe)
    cloudpickle.loads(cloudpickle.dumps(recipe)).estimator().fit([], [])
    assert Counting.fits == 1
    assert recipe_identity(recipe) == before


def test_a_setting_beside_a_counter_still_counts(load):
    recipe = load()
    before = recipe_identity(recipe)
    sys.modules["user_models"].COUNTS["offset"] = 99
    assert changed(before, recipe_identity(recipe)) == {"code"}


def test_a_value_too_deep_to_read_is_never_the_same():
    deep = functools.reduce(lambda inner, _: [inner], range(5000), [])
    estimator = SVC(kernel=lambda a, b: deep)
    assert "code" in changed(identity(estimator), identity(estimator))


def test_another_process_gets_the_same_identity(load, tmp_path):
    expected = recipe_identity(load())
    code = (
        "from user_models import RECIPE; from hugiml.run.identity import recipe_identity;"
        "print(recipe_identity(RECIPE))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert printed.decode().strip() == str(expected)


def identity(estimator=None, grid=None, preprocessing=None, seed=0, name="m"):
    model = Model(name, estimator or SVC(), grid or {"C": [1, 2], "degree": [3]})
    return recipe_identity(ModelRecipe(model, preprocessing, seed))


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({"name": "renamed"}, set()),
        ({"grid": {"degree": [3], "C": [1, 2]}}, set()),
        ({"grid": {"C": [2, 1], "degree": [3]}}, {"grid"}),  # the order breaks ties
        ({"estimator": SVC(gamma=0.1)}, {"estimator"}),
        ({"seed": 1}, {"estimator"}),
        ({"preprocessing": StandardScaler()}, {"preprocessing"}),
    ],
)
def test_each_setting_changes_its_own_digest(settings, keys):
    assert changed(identity(), identity(**settings)) == keys


def test_only_the_libraries_involved_count(monkeypatch):
    booster = pytest.importorskip("lightgbm").LGBMClassifier()
    before = identity(), identity(booster, {"max_depth": [1]})
    installed = origins._versions
    monkeypatch.setattr(origins, "_versions", lambda p: ["9"] if p == "lightgbm" else installed(p))
    assert identity() == before[0]
    assert changed(before[1], identity(booster, {"max_depth": [1]})) == {"libraries"}


def test_versions_are_those_of_the_installed_distributions():
    assert f"numpy {np.__version__} " in origins.library_versions([])
