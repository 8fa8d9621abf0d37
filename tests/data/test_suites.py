import gzip
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, StratifiedKFold

from hugiml import Model, System, compare
from hugiml.data import check_name, load_dataset, suite_panels
from hugiml.data.openml_folds import folds_of
from hugiml.data.sources import known_names
from hugiml.data.suites import tables_of

pytestmark = pytest.mark.usefixtures("site")

ROWS = 40
SPLITS = "/api_splits/get/{0}/Task_{0}_splits.arff"
SPLITS_HEADER = """@relation splits
@attribute type {TRAIN,TEST}
@attribute rowid numeric
@attribute repeat numeric
@attribute fold numeric
@data
"""


def arff(kind="{a,b}", labels="ab" * 20):
    header = f"@relation r\n@attribute x numeric\n@attribute y {kind}\n@data\n"
    return (header + "".join(f"{i * 7 % 11},{label}\n" for i, label in enumerate(labels))).encode()


def describe(site, number, dataset=7, target="y", kind=1, procedure="crossvalidation", **settings):
    settings = {"number_repeats": 2, "number_folds": 3, "stratified_sampling": "true"} | settings
    estimation = {
        "type": procedure,
        "data_splits_url": f"{site.url}/{SPLITS.format(number)}",
        "parameter": [{"name": "percentage"}]
        + [{"name": name, "value": str(value)} for name, value in settings.items()],
    }
    inputs = [
        {
            "name": "source_data",
            "data_set": {"data_set_id": str(dataset), "target_feature": target},
        },
        {"name": "estimation_procedure", "estimation_procedure": estimation},
        {
            "name": "evaluation_measures",
            "evaluation_measures": {"evaluation_measure": settings.get("measure", [])},
        },
    ]
    task = {"task_type_id": str(kind), "task_type": "Other", "input": inputs}
    site.pages[f"/api/v1/json/task/{number}"] = json.dumps({"task": task}).encode()


def serve(site, number, content=None, repeats=2, folds=3, **options):
    """Publish a task with made-up splits, and return those."""
    site.publish(7, content or arff())
    describe(site, number, number_repeats=repeats, number_folds=folds, **options)
    splitter = RepeatedKFold(n_splits=max(folds, 2), n_repeats=repeats, random_state=0)
    splitter = splitter if folds > 1 else ShuffleSplit(repeats, random_state=0)
    pairs = [[sorted(part) for part in pair] for pair in splitter.split(range(ROWS))]
    lines = (
        f"{word},{row},{k // folds},{k % folds}\n"
        for k, pair in enumerate(pairs)
        for word, part in zip(("TRAIN", "TEST"), pair, strict=True)
        for row in part
    )
    site.pages[SPLITS.format(number)] = (SPLITS_HEADER + "".join(lines)).encode()
    return pairs


def pairs_of(dataset):
    positions = dataset.positions
    return [[positions[s.train].tolist(), positions[s.test].tolist()] for s in dataset.splits]


def test_the_suites_have_their_sizes_and_no_name_twice():
    panels = suite_panels()
    sizes = {"tabarena": 51, "tabarena-lite": 51, "cc18": 72, "ctr23": 35, "amlb": 104}
    assert {suite: len(names) for suite, names in panels.items()} == sizes | {"pmlbmini": 44}
    names = [name for names in panels.values() for name in names]
    assert len({*names} - {*known_names()}) == len(names)
    for name in names:
        check_name(name)


@pytest.mark.parametrize(
    ("suite", "file"),
    [
        ("tabarena", "tabarena-v0.1"),
        ("cc18", "openml-cc18"),
        ("ctr23", "openml-ctr23"),
        ("amlb", "amlb"),
    ],
)
def test_the_suites_list_the_published_tasks(shared, suite, file):
    published = pd.read_csv(shared / f"reference/suites/{file}.csv")
    for row, table in zip(published.itertuples(), tables_of(suite).values(), strict=True):
        assert (table.name, table.task_id, table.task) == (row.name, row.task_id, row.task)
        assert table.metric == (None if suite == "cc18" else row.metric)
        assert table.repeats in (None, row.repeats)


def test_a_tasks_measure_may_come_in_a_list(site):
    serve(site, 5, measure=["predictive_accuracy"])
    assert load_dataset("openml-task:5").metric == "accuracy"


def test_a_task_has_its_official_splits_also_offline_and_in_a_copy(site):
    pairs = serve(site, 5, measure="predictive_accuracy")
    dataset = load_dataset("openml-task:5")
    assert (pairs_of(dataset), dataset.metric, dataset.task_id) == (pairs, "accuracy", 5)
    site.requests.clear()
    assert load_dataset("openml-task:5").fingerprint == dataset.fingerprint
    assert dataset.source.load(dataset.source.path).fingerprint == dataset.fingerprint
    assert not site.requests


def test_the_splits_outlast_the_rows_without_a_target(site):
    pairs = serve(site, 5, arff(labels="?" + "ab" * 19 + "?"))
    known = [[[row for row in part if row not in (0, 39)] for part in pair] for pair in pairs]
    assert pairs_of(load_dataset("openml-task:5")) == known


def test_a_regression_holdout_is_one_split(site):
    content = arff("numeric", [i % 3 for i in range(ROWS)])
    pairs = serve(site, 5, content, repeats=1, folds=1, kind=2, procedure="holdout")
    dataset = load_dataset("openml-task:5")
    assert (dataset.task, pairs_of(dataset)) == ("regression", pairs)


@pytest.mark.parametrize(
    ("name", "splits", "metric"),
    [
        ("tabarena:credit-g", 30, "roc_auc"),
        ("tabarena:Amazon_employee_access", 9, "roc_auc"),
        ("tabarena-lite:credit-g", 1, "roc_auc"),
        ("cc18:credit-g", 30, None),
    ],
)
def test_a_suite_takes_its_share_of_a_tasks_splits(site, name, splits, metric):
    number = tables_of(name.split(":")[0])[name].task_id
    pairs = serve(site, number, repeats=10, measure="predictive_accuracy")
    dataset = load_dataset(name)
    assert (pairs_of(dataset), dataset.metric, dataset.task_id) == (pairs[:splits], metric, number)


@pytest.mark.parametrize(
    ("contestant", "options"),
    [
        (Model("own", LogisticRegression(), native=True), {}),
        (System("own", lambda *_: LogisticRegression()), {"budget": 30}),
    ],
)
def test_a_suite_runs_on_its_splits_by_its_metric_under_either_protocol(site, contestant, options):
    content = arff("{a,b,c}", "abc" * 13 + "a")
    train, test = serve(site, tables_of("tabarena")["tabarena:anneal"].task_id, content)[0]
    run = compare([contestant], "tabarena-lite:anneal", **options)
    X, y = (getattr(load_dataset("tabarena:anneal"), part).to_numpy() for part in "Xy")
    expected = log_loss(
        y[test], LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])
    )
    assert set(run.results["metric"]) == {"log_loss"}
    np.testing.assert_allclose(run.folds["score"], expected)


DAMAGE = {
    "a line short": lambda page: page[: page.rindex(b"\n", 0, -1) + 1],
    "cut in a line": lambda page: page[:-3],
    "a repeat short": lambda page: page[
        : len(SPLITS_HEADER) + (len(page) - len(SPLITS_HEADER)) // 2
    ],
    "a row in both parts": lambda page: page + page.splitlines()[-1].replace(b"TEST", b"TRAIN"),
    "a row tested twice": lambda page: page.replace(b"\nTRAIN", b"\nTEST", 1),
    "another table's": lambda page: page.replace(b",39,", b",40,"),
    "a web page": lambda page: b"<html>",
    "gone": lambda page: None,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_splits_that_are_not_whole_are_never_used(site, refused, damage):
    pairs = serve(site, 5, arff("numeric", range(ROWS)), kind=2)
    whole = site.pages[SPLITS.format(5)]
    site.pages[SPLITS.format(5)] = DAMAGE[damage](whole)
    refused("Only the folds of stratified cross-validation", load_dataset, "openml-task:5")
    site.pages[SPLITS.format(5)] = whole
    assert pairs_of(load_dataset("openml-task:5")) == pairs


@pytest.mark.parametrize(
    "options",
    [{"stratified_sampling": "false"}, {"procedure": "holdout"}, {"content": arff(labels="a?b")}],
)
def test_folds_are_not_computed_where_the_method_is_unchecked(site, refused, options):
    serve(site, 5, **options)
    del site.pages[SPLITS.format(5)]
    refused("cannot download", load_dataset, "openml-task:5")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"kind": 5}, "not classification"), ({"procedure": "leaveoneout"}, "is leaveoneout")],
)
def test_a_task_of_another_kind_is_refused(site, refused, options, words):
    serve(site, 5, **options)
    refused(words, load_dataset, "openml-task:5")


@pytest.mark.parametrize(
    ("number", "file", "repeats"),
    [(1882, "openml/dataset_2/dataset.arff", 10), (3, "data/kr-vs-kp.arff", 1)],
)
def test_computed_folds_are_the_recorded_ones(site, shared, number, file, repeats):
    site.publish(7, (shared / file).read_bytes())
    describe(site, number, target="class", number_repeats=repeats, number_folds=10)
    computed = load_dataset(f"openml-task:{number}")
    recorded = shared / f"openml/task_{number}/datasplits.arff"
    site.pages[SPLITS.format(number)] = recorded.read_bytes()
    downloaded = load_dataset(f"openml-task:{number}")
    assert len(downloaded.splits) == 10 * repeats
    assert computed.fingerprint == downloaded.fingerprint
    said = ["computed" in " ".join(dataset.notes) for dataset in (computed, downloaded)]
    assert said == [True, False]


def test_computed_folds_are_stratified_and_even():
    classes = np.random.default_rng(0).integers(0, 3, 101)
    for folds in folds_of(classes, 3, 4):
        assert np.bincount(folds).tolist() == [26, 25, 25, 25]
        assert np.ptp(pd.crosstab(classes, folds).to_numpy(), axis=1).max() <= 1


def test_a_recorded_description_runs_through_a_mirror(site, shared, refused):
    for number in (31, 361621):
        recorded = (shared / f"openml/json/task-{number}.json").read_bytes()
        site.pages[f"/api/v1/json/task/{number}"] = recorded
    site.publish(31, (shared / "data/credit-g.arff").read_bytes())
    assert [len(split.test) for split in load_dataset("cc18:credit-g").splits] == [100] * 10
    site.publish(44970, arff("numeric", range(ROWS)).replace(b" y ", b" LC50 "))
    refused(site.url + SPLITS.format(361621), load_dataset, "ctr23:QSAR_fish_toxicity")


def test_pmlbmini_shuffles_with_pandas_and_then_cuts_stratified_folds(site, refused):
    frame = pd.DataFrame({"x": np.arange(32) % 5, "target": np.arange(32) % 3 // 2})
    for name in ("parity5", "lupus"):
        content = gzip.compress(frame.to_csv(sep="\t", index=False).encode())
        site.pages[f"/{name}/{name}.tsv.gz"] = content
    shuffled = frame.sample(frac=1, random_state=42)
    folds = StratifiedKFold(3).split(shuffled, shuffled["target"])
    dataset = load_dataset("pmlbmini:parity5")
    assert pairs_of(dataset) == [[shuffled.index[part].tolist() for part in pair] for pair in folds]
    assert dataset.metric == "roc_auc"
    refused("32 rows, not 87", load_dataset, "pmlbmini:lupus")


def test_what_cannot_be_loaded_is_refused_before_any_request(site, refused):
    refused("Did you mean 'cc18:credit-g'", load_dataset, "cc18:credit")
    refused("over the limit", load_dataset, "amlb:KDDCup09-Upselling")
    assert not site.requests
