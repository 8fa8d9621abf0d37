import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from hugiml.data import panel
from hugiml.data.splits import FoldSettings
from hugiml.errors import InputError
from hugiml.nested_cv import preprocessing, steps
from hugiml.nested_cv.model import Model
from hugiml.nested_cv.preprocessing import default_preprocessing


def random_table(random, rows):
    columns = {}
    for number in range(random.integers(3, 9)):
        missing = random.random(rows) < random.choice([0, 0.3, 0.3, 1 if number else 0])
        if random.random() < 0.5:
            values = random.normal(size=rows).round(random.integers(0, 9))
            columns[f"n{number}"] = pd.Series(values).mask(missing)
        else:
            levels = random.permutation(list("abcdefgHIJ"))[: random.integers(1, 10)]
            values = pd.Categorical(random.choice(levels, rows), categories=levels)
            columns[f"c{number}"] = pd.Series(values).mask(missing)
    return pd.DataFrame(columns).assign(whole=random.integers(0, 5, rows))


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("seed", range(20))
def test_equals_scikit_learns_imputers_and_encoder(seed, monkeypatch):
    monkeypatch.setattr(preprocessing, "_BLOCK_CELLS", 40)
    random = np.random.default_rng(seed)
    X, cut = random_table(random, 40), random.integers(8, 30)
    text = list(X.select_dtypes("category"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    oracle = make_column_transformer(
        (SimpleImputer(strategy="median"), list(X.select_dtypes("number"))),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), encoder),
            [name for name in text if X[name][:cut].notna().any()],
        ),
    )
    plain = X.astype(dict.fromkeys(text, object))
    expected = oracle.fit(plain[:cut]).transform(plain).astype(np.float32)

    for table in (X, plain):
        ours = default_preprocessing().fit(table[:cut])
        np.testing.assert_array_equal(ours.transform(table), expected, strict=True)
    names = [name.partition("__")[2] for name in oracle.get_feature_names_out()]
    assert list(ours.get_feature_names_out()) == names


def test_infinite_and_huge_cells_become_finite_and_the_table_is_untouched():
    X = pd.DataFrame({"x": [1, np.inf, 3, -np.inf, 1e300]})
    before = X.copy()
    matrix = default_preprocessing().fit_transform(X)
    assert matrix.ravel().tolist() == [1, 3, 3, 3, np.finfo(np.float32).max]
    pd.testing.assert_frame_equal(X, before)


def test_needs_little_memory_beyond_its_result(monkeypatch):
    monkeypatch.setattr(preprocessing, "_BLOCK_CELLS", 20_000)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 20)))
    tracemalloc.start()
    matrix = default_preprocessing().fit_transform(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * matrix.nbytes


def test_a_one_hot_matrix_that_cannot_fit_is_refused_by_its_column(table):
    dataset = table(rows=2000)
    X = dataset.X.assign(customer=pd.Categorical([str(row % 500) for row in range(2000)]))
    plan = steps.plan(replace(dataset, X=X), FoldSettings())

    def check(transformer, memory, native=False):
        model = Model("dummy", DummyClassifier(), native=native)
        steps.check(plan, steps.ModelRecipe(model, transformer, 0), memory)

    ours = default_preprocessing()
    for transformer in (ours, make_pipeline(ours, StandardScaler())):
        with pytest.raises(InputError, match="'customer' gives 501 features"):
            check(transformer, 10**6)
    check(ours, 10**8)
    check(ours, 10**6, native=True)
    check(OrdinalEncoder(), 10**6)
    narrow = steps.plan(dataset, FoldSettings())
    assert steps.peak_bytes(plan) - steps.peak_bytes(narrow) > 2000 * 500 * 4


def sentences(random, rows):
    words = np.array([f"w{number}" for number in range(3000)])
    return [" ".join(row) for row in random.choice(words, (rows, 8))]


def test_rare_levels_are_pooled_as_scikit_learn_pools_them():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": random.zipf(1.3, 3000).astype(str)})
    oracle = OneHotEncoder(min_frequency=2, handle_unknown="infrequent_if_exist")
    expected = oracle.fit(X[:2000]).transform(X).toarray()
    np.testing.assert_array_equal(default_preprocessing().fit(X[:2000]).transform(X), expected)


def test_the_width_does_not_grow_with_the_rows():
    random = np.random.default_rng(0)
    for rows in (1200, 12_000):
        ids = np.arange(rows)
        X = pd.DataFrame({"id": ids, "pair": ids // 2}).astype(str)
        X = X.assign(text=sentences(random, rows)).astype("category")
        width = default_preprocessing().fit_transform(X, ids % 3).shape[1]
        assert width == sum(preprocessing.encoded_width(X[name], 3) for name in X) == 1 + 501 + 14


@pytest.mark.parametrize("form", [int, float, str])
def test_words_that_are_each_uncommon_still_tell_the_target(form):
    random = np.random.default_rng(0)
    y, which = random.integers(0, 2, 2000), random.integers(0, 100, 2000)
    texts = [f"{t} cue{c}x{w}" for t, c, w in zip(sentences(random, 2000), y, which, strict=True)]
    X = pd.DataFrame({"text": pd.Series(texts).mask(which == 0)})
    ours = default_preprocessing().set_output(transform="pandas")
    trained = ours.fit_transform(X[:1500], y[:1500].astype(form))
    assert roc_auc_score(y[:1500], trained["text_score0"]) > 0.9
    assert roc_auc_score(y[1500:], ours.transform(X[1500:])["text_score0"]) > 0.9


def test_a_training_rows_own_label_does_not_reach_its_text_scores():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"text": sentences(random, 1000) * 2})
    y = np.tile(random.integers(0, 2, 1000), 2)
    assert roc_auc_score(y, default_preprocessing().fit_transform(X, y)[:, -1]) < 0.56


def test_text_needs_neither_a_target_nor_a_word_that_recurs():
    X = pd.DataFrame({"text": [f"a{row} b{row} c{row}" for row in range(30)]})
    assert default_preprocessing().fit(X, np.arange(30) % 2).transform(X).shape == (30, 1)
    assert default_preprocessing().fit(X + " again").transform(X).shape == (30, 2)


def test_timestamps_and_long_serial_numbers_stay_distinct():
    steps = np.arange(300)
    X = pd.DataFrame({"days": 19_753 + steps / 86_400, "serial": 10**18 + steps})
    assert (np.diff(default_preprocessing().fit(X[:200]).transform(X), axis=0) > 0).all()


def test_no_panel_table_has_text_pooled_levels_or_shifted_numbers():
    for name in panel.PANELS["full"]:
        X = panel.build(name).X
        fitted = default_preprocessing().fit(X)
        assert not fitted.texts_
        assert not any(encoder.pooled for encoder in fitted.categories_.values())
        assert {(c.origin, c.unit) for c in fitted.schema_.columns} == {(0, 1)}
        assert not fitted.schema_.positions("ordered").size
