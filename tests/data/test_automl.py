import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import train_test_split

from hugiml.columns import text_columns
from hugiml.columns.target import MAX_CLASSES
from hugiml.data import check_name, limits, load_dataset
from hugiml.data.audit import audit
from hugiml.data.automl import PANELS
from hugiml.data.automl.catalogue import ENTRIES
from hugiml.data.sources import known_names


def test_no_two_built_in_datasets_share_a_name():
    assert len(PANELS["full"]) == 121
    assert len({name.casefold() for name in known_names()}) == 100 + 121 + len(PANELS["quick"])
    for name in known_names():
        check_name(name)


def test_every_listed_table_is_within_the_limits():
    for entry in ENTRIES.values():
        limits.check_shape(entry.rows, entry.features + 1)
        assert entry.classes <= MAX_CLASSES


def test_the_catalogue_agrees_with_the_published_list(shared):
    published = pd.read_csv(shared / "reference/automl_121.csv", dtype=str).fillna("")
    assert set(published["name"]) == set(PANELS["full"])
    for row in published.itertuples():
        entry = ENTRIES[row.name]
        keys = {"openml": row.openml_data_id, "pmlb": row.pmlb_name, "kaggle": row.kaggle_slug}
        assert entry.key == keys[entry.site].removeprefix("_deprecated_")
        assert (entry.task, entry.target, entry.rows) == (row.task, row.target, int(row.rows))
        assert entry.features == int(row.columns) - (row.name == "mv")
        assert entry.classes == int(row.classes or 0)


def test_the_quick_panel_has_every_kind_of_task_and_column():
    datasets = [load_dataset(name) for name in PANELS["quick"]]
    assert {d.task for d in datasets} == {"binary", "multiclass", "regression"}
    assert {d.scope for d in datasets} == {"real", "synthetic"}
    assert [name for d in datasets for name in text_columns(d.X)] == ["message"]
    assert any(d.X.isna().any(axis=None) for d in datasets)
    assert sum(d.X.select_dtypes("category").shape[1] for d in datasets) > 1
    for dataset in datasets:
        audit(dataset)
        assert dataset.source is None
        assert dataset.fingerprint == load_dataset(dataset.name).fingerprint


@pytest.mark.parametrize("name", PANELS["quick"])
def test_a_quick_task_can_be_learned_but_not_perfectly(name):
    dataset = load_dataset(name)
    X = dataset.X
    if text := text_columns(X):
        X = CountVectorizer().fit_transform(X[text[0]]).toarray()
    train, test, y, truth = train_test_split(X, dataset.y, random_state=0)
    if dataset.task == "regression":
        guess = HistGradientBoostingRegressor(max_iter=25).fit(train, y).predict(test)
        score, by_chance = r2_score(truth, guess), 0
    else:
        guess = HistGradientBoostingClassifier(max_iter=25).fit(train, y).predict(test)
        score, by_chance = f1_score(truth, guess, average="macro"), 1 / y.nunique()
    assert by_chance + 0.1 < score < 0.95
