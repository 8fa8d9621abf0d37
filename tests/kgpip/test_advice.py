import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine, make_friedman1, make_regression

from hugiml.errors import InputError
from hugiml.kgpip import knowledge
from hugiml.kgpip.advice import STRATEGIES, advise
from hugiml.kgpip.embedding import FEATURES, embed, excerpt
from hugiml.kgpip.steps import LEARNERS

X, Y = load_breast_cancer(return_X_y=True, as_frame=True)  # among the shipped tables, as wdbc
X, Y = X[::2], Y[::2]


def embedded(X, y, task):
    X = pd.DataFrame(X)
    return dict(zip(FEATURES, embed(excerpt(X, pd.Series(y)), X.shape, task), strict=True))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_learner_comes_before_any_comes_again(strategy):
    advice = advise(X, Y, "binary", seed=0, strategy=strategy)
    skeletons = [suggestion.skeleton for suggestion in advice.suggestions]
    assert advice.strategy == strategy
    assert {skeleton.learner for skeleton in skeletons[: len(LEARNERS)]} == set(LEARNERS)
    assert len(set(skeletons)) == len(skeletons) > len(LEARNERS)
    assert all(suggestion.starts for suggestion in advice.suggestions)
    assert advice == advise(X, Y, "binary", seed=0, strategy=strategy)


def test_a_known_table_is_withheld_unless_asked_otherwise():
    advice = advise(X, Y, "binary", seed=0)
    assert advice.withheld == ["wdbc"]
    assert "wdbc" not in advice.neighbours
    advice = advise(X, Y, "binary", seed=0, withhold=False)
    assert advice.withheld == []
    assert "wdbc" in advice.neighbours


def test_a_rescaled_copy_of_a_known_table_is_withheld():
    assert advise((X - X.mean()) / X.std(), Y, "binary", seed=0).withheld == ["wdbc"]


def test_a_knowledge_file_of_the_first_release_advises_and_withholds():
    path = Path(__file__).parent / "released/knowledge.npz"
    wine, kind = load_wine(return_X_y=True, as_frame=True)
    advice = advise(1000 * wine, kind, "multiclass", seed=0, knowledge=path)
    assert (advice.withheld, advice.neighbours) == (["wine"], ["iris"])
    assert advice.strategy == "generator"
    assert all(suggestion.starts for suggestion in advice.suggestions)


def test_the_portfolio_steps_in_where_every_generator_saw_the_table(tmp_path):
    shipped = knowledge.load()
    [family] = [table.family for table in shipped.tables if table.name == "wdbc"]
    others = [pair for pair in shipped.generators if family not in pair[0]]
    knowledge.save(replace(shipped, generators=others), tmp_path / "k.npz")
    advice = advise(X, Y, "binary", seed=0, knowledge=tmp_path / "k.npz")
    assert advice == advise(X, Y, "binary", seed=0, strategy="portfolio")


def test_the_shipped_file_is_small_and_names_its_sources():
    assert knowledge.SHIPPED.stat().st_size < 2_000_000
    shipped = knowledge.load()
    assert all(table.source for table in shipped.tables)
    assert all(source.endswith("evaluated") for source in shipped.sources)
    unseen = frozenset().union(*(families for families, _ in shipped.generators))
    assert unseen == {table.family for table in shipped.tables}


def test_advice_needs_no_autodiff_library():
    code = (
        "import sys, pandas; from hugiml.kgpip.advice import advise;"
        "advise(pandas.DataFrame([1, 2, 3]), [0, 1, 0], 'binary', seed=0);"
        "sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


AWKWARD = {
    "empty": np.full(40, np.nan),
    "constant": np.ones(40),
    "extreme": np.resize([np.inf, -np.inf, 1e308, -1e308, 1e-320], 40),
    "mixed": np.resize(np.array([1, "a", None, 2.5], object), 40),
    "no words": np.full(40, None),
    "nullable": pd.array([1, None, 3, 4] * 10, "Int64"),
    "flags": pd.array([True, None] * 20, "boolean"),
    "dates": pd.date_range("2020", periods=40, tz="UTC"),
    "durations": pd.to_timedelta(range(40), "s"),
    "intervals": pd.cut(np.arange(40), 3),
    "text": [f"a few words number {n}" for n in range(40)],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AWKWARD)
def test_any_kind_of_column_is_embedded(kind):
    table = pd.DataFrame({"x": AWKWARD[kind]})
    assert np.isfinite(list(embedded(table, np.arange(40.0), "regression").values())).all()
    assert advise(table, ["a", "b"] * 20, "binary", seed=0, strategy="random").suggestions


def test_the_embedding_tells_a_linear_target_from_a_curved_one():
    linear = embedded(*make_regression(400, 6, noise=20, random_state=0), "regression")
    curved = embedded(*make_friedman1(400, 6, random_state=0), "regression")
    assert linear["trees against linear"] > 0 > curved["trees against linear"]


def test_the_embedding_sees_categories_and_text():
    table = pd.DataFrame({"a": range(40), "b": ["x", "y"] * 20, "c": AWKWARD["text"]})
    features = embedded(table, [0, 1] * 20, "binary")
    assert features["categorical share"] == pytest.approx(1 / 3)
    assert features["text words"] == pytest.approx(np.log1p(5))


def test_a_file_that_cannot_be_used_is_named(tmp_path):
    record = np.frombuffer(json.dumps({"format_version": 99}).encode(), np.uint8)
    np.savez(tmp_path / "later.npz", record=record)
    np.savez(tmp_path / "pickled.npz", record=np.array([{}]))
    (tmp_path / "cut.npz").write_bytes(knowledge.SHIPPED.read_bytes()[:5000])
    causes = {"later": "upgrade", "pickled": "damaged", "cut": "damaged", "absent": "writes one"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.npz.*{cause}"):
            advise(X, Y, "binary", seed=0, knowledge=tmp_path / f"{name}.npz")
