import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, load_wine

from hugiml.kgpip.embedding import excerpt
from hugiml.kgpip.provenance import recognise, sign


def survey(seed, rows=900):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {n: rng.choice(list("abcd"), rows, p=rng.dirichlet(np.ones(4))) for n in range(6)}
    )
    return X, pd.Series(rng.random(rows) < rng.random())


TABLES = [load(return_X_y=True, as_frame=True) for load in (load_iris, load_wine, load_diabetes)]
TABLES += [survey(0), survey(1)]
KNOWN = [sign(*table) for table in TABLES]


def rescaled(change):
    return lambda column: change(column) if column.dtype.kind == "f" else column


DISGUISES = {
    "renamed and reversed": lambda X, y: (X.iloc[:, ::-1].add_prefix("x"), y),
    "a column dropped": lambda X, y: (X.iloc[:, 1:], y),
    "columns added": lambda X, y: (X.assign(a=np.arange(len(X)), b=0.5, c="word"), y),
    "another target": lambda X, y: (X.iloc[:, 1:].assign(old=y), X.iloc[:, 0]),
    "a binarised target": lambda X, y: (X, y == y.iloc[0]),
    "single precision": lambda X, y: (X.astype(dict.fromkeys(X.select_dtypes(float), "f4")), y),
    "as categories": lambda X, y: (X.astype(str).astype("category"), y),
    "standardised": lambda X, y: (X.apply(rescaled(lambda c: (c - c.mean()) / c.std())), y),
    "in other units": lambda X, y: (X.apply(rescaled(lambda c: 1e6 * c.max() * c + 32)), 3 * y),
    "a biased subset": lambda X, y: (X[y > y.min()], y[y > y.min()]),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("n", range(len(TABLES)))
def test_a_share_of_a_table_in_disguise_is_taken_for_it_and_no_other(n, disguise):
    X, y = TABLES[n]
    X = X.sample(frac=0.75, random_state=n)
    table = excerpt(*DISGUISES[disguise](X, y[X.index]))
    assert np.flatnonzero(recognise(table, KNOWN, table.shape[1] - 1)).tolist() == [n]


def test_a_whole_table_is_recognised_from_a_sample_of_it():
    X, y = survey(2, 50_000)
    assert recognise(excerpt(X, y), [sign(X[:2000], y[:2000])], 6).all()


def test_categories_are_recognised_under_integer_codes():
    X, y = TABLES[3]
    coded = X.apply(lambda column: pd.factorize(column)[0])
    assert np.flatnonzero(recognise(excerpt(coded, y), KNOWN, 6)).tolist() == [3]


def test_a_signature_holds_no_value_of_its_table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32))
    held = np.concatenate([part.ravel() for part in vars(sign(X, X[0])).values()])
    assert not np.isin(X, held).any()


def test_a_table_as_wide_as_a_known_one_but_of_other_shapes_is_not_taken_for_it():
    X = pd.DataFrame(np.random.default_rng(0).exponential(size=(400, 10)))
    assert not recognise(excerpt(X, X.sum(axis=1)), KNOWN, 10).any()
