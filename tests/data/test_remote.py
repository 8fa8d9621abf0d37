import gzip
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pandas as pd
import pytest

from hugiml.data import NotSupplied, check_name, load_dataset
from hugiml.data.audit import audit
from hugiml.data.automl.catalogue import ENTRIES, Entry

ARFF = b"""@relation r
@attribute row numeric
@attribute x numeric
@attribute y numeric
@data
""" + b"".join(b"%d,%d,%d\n" % (i, i % 7, i % 3) for i in range(30))
TSV = gzip.compress(b"x\ttarget\n" + b"".join(b"%d\t%d\n" % (i, i % 3) for i in range(30)))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Length", str(len(page or b"") + self.server.bytes_lost))
        self.end_headers()
        self.wfile.write(page or b"")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(monkeypatch, tmp_path):
    """Both repositories on loopback, and an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        about = {
            "url": f"{url}/r.arff",
            "md5_checksum": hashlib.md5(ARFF).hexdigest(),
            "default_target_attribute": "y",
            "row_id_attribute": "row",
        }
        server.requests, server.bytes_lost = [], 0
        server.pages = {
            "/api/v1/json/data/7": json.dumps({"data_set_description": about}).encode(),
            "/r.arff": ARFF,
            "/toy/toy.tsv.gz": TSV,
            "/9_toy/9_toy.tsv.gz": TSV,
        }
        monkeypatch.setenv("HUGIML_OPENML_URL", url)
        monkeypatch.setenv("HUGIML_PMLB_URL", url)
        monkeypatch.setenv("HUGIML_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "task"),
    [("openml:7", "regression"), ("pmlb:toy", "multiclass"), ("pmlb:9_toy", "regression")],
)
def test_a_table_is_downloaded_once_and_then_read_offline(site, name, task):
    with ThreadPoolExecutor(3) as pool:
        first, *_ = pool.map(load_dataset, [name] * 3)
    assert (first.name, first.task, list(first.X), len(first.y)) == (name, task, ["x"], 30)
    assert len(site.requests) == len(set(site.requests))
    site.pages.clear()
    assert load_dataset(name).fingerprint == first.fingerprint


@pytest.mark.parametrize(
    ("name", "page", "content", "words"),
    [
        ("openml:7", "/r.arff", ARFF[:-7], "checksum"),
        ("openml:7", "/api/v1/json/data/7", b"{}", "does not describe a dataset"),
        ("pmlb:toy", "/toy/toy.tsv.gz", TSV[:-9], "cannot download"),
        ("pmlb:toy", "/toy/toy.tsv.gz", b"<html>", "cannot download"),
        ("pmlb:toy", "/toy/toy.tsv.gz", b"", "cannot download"),
        ("pmlb:toy", "/toy/toy.tsv.gz", None, "404"),
    ],
)
def test_a_bad_download_never_enters_the_cache(site, refused, tmp_path, name, page, content, words):
    good, site.pages[page] = site.pages[page], content
    refused(words, load_dataset, name)
    assert not list(tmp_path.rglob("*.part"))
    site.pages[page] = good
    assert len(load_dataset(name).y) == 30


def test_a_broken_connection_is_noticed(site, refused):
    site.bytes_lost = 5
    refused("IncompleteRead", load_dataset, "pmlb:toy")


def test_a_description_cannot_point_at_a_local_file(site, refused, write):
    about = {
        "url": write(ARFF, "own.arff").as_uri(),
        "md5_checksum": hashlib.md5(ARFF).hexdigest(),
        "default_target_attribute": "y",
    }
    site.pages["/api/v1/json/data/7"] = json.dumps({"data_set_description": about}).encode()
    refused("not a web address", load_dataset, "openml:7")


def test_the_audit_can_be_answered_for_a_remote_table():
    assert load_dataset("openml:7", keep=["x"]).keep == ("x",)


@pytest.mark.parametrize("name", ["openml:iris", "openml:", "pmlb:../x", "opnml:31"])
def test_a_malformed_name_is_refused_without_a_request(site, refused, name):
    refused("unknown dataset", check_name, name)
    refused("unknown dataset", load_dataset, name)
    assert not site.requests


def publish(site, number, arff, **about):
    url = f"http://127.0.0.1:{site.server_port}/{number}.arff"
    about |= {"url": url, "md5_checksum": hashlib.md5(arff).hexdigest()}
    site.pages[f"/api/v1/json/data/{number}"] = json.dumps({"data_set_description": about}).encode()
    site.pages[f"/{number}.arff"] = arff


def supply(tmp_path, competition, name="train.csv"):
    (tmp_path / "kaggle" / competition).mkdir(parents=True)
    return tmp_path / "kaggle" / competition / name


@pytest.fixture
def listed(monkeypatch):
    """Put a toy in the place of a dataset of the catalogue, and load it."""

    def listed(*facts, **options):
        monkeypatch.setitem(ENTRIES, "stock", Entry(*facts))
        return load_dataset("stock", **options)

    return listed


@pytest.mark.parametrize("name", ["openml:7", "pmlb:toy"])
def test_a_copy_of_a_download_is_read_with_no_cache_and_no_request(site, tmp_path_factory, name):
    dataset = load_dataset(name)
    copy = shutil.move(dataset.source.path, tmp_path_factory.mktemp("elsewhere"))
    site.requests.clear()
    assert dataset.source.load(copy).fingerprint == dataset.fingerprint
    assert not site.requests


def test_the_catalogue_overrides_the_sites_target_and_task(site, listed):
    publish(site, 8, ARFF, default_target_attribute="y,row")
    dataset = listed("openml", "8", "x", 30, 2, 7, drop=["row"])
    assert (dataset.name, dataset.task, list(dataset.X)) == ("stock", "multiclass", ["y"])
    assert listed("pmlb", "toy", "target", 30, 1, 0).task == "regression"


@pytest.mark.parametrize("features", [1, 2])
def test_a_listing_may_or_may_not_count_a_marked_column(listed, features):
    assert list(listed("openml", "7", "y", 30, features, 3).X) == ["x"]


def test_a_row_without_a_target_counts_in_the_shape(site, listed):
    publish(site, 8, ARFF + b"30,1,?\n")
    assert len(listed("openml", "8", "y", 31, 2, 3).y) == 30


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        (("y", 31, 2, 3), "30 rows, not 31"),
        (("y", 30, 3, 3), "2 features, not 3"),
        (("y", 30, 1, 3, "row"), "2 features, not 1"),
        (("y", 30, 2, 4), "3 classes, not 4"),
        (("y", 30, 2, 2), "3 classes, so the task is not binary"),
        (("z", 30, 2, 3), "unknown column 'z'"),
    ],
)
def test_a_table_of_another_shape_is_refused(listed, refused, facts, words):
    refused(words, listed, "openml", "7", *facts)


def test_a_kaggle_table_is_asked_of_the_user(site, tmp_path, refused):
    name = "sentiment-analysis-on-movie-reviews"
    with pytest.raises(NotSupplied, match="Accept the rules") as caught:
        load_dataset(name)
    assert str(tmp_path / "kaggle" / name) in str(caught.value)
    supply(tmp_path, name, "train.tsv").write_text("Phrase\tSentiment\ngood\t1\nbad\t0\nok\t1\n")
    refused("3 rows, not 156,060", load_dataset, name)
    assert not site.requests


# These copies come from elsewhere than the catalogue's site, in another format.
ELSEWHERE = {"wine_quality_white", "adult", "pc4", "Moneyball"}


def test_real_copies_pass_the_shape_check_and_the_audit(site, shared, tmp_path):
    manifest = pd.read_csv(shared / "data/manifest.csv")
    manifest = manifest[~manifest["dataset"].isin(ELSEWHERE)]
    assert len(manifest) == 22
    for row in manifest.itertuples():
        entry, content = ENTRIES[row.dataset], (shared / "data" / row.file).read_bytes()
        if entry.site == "openml":
            publish(site, entry.key, content)
        elif entry.site == "pmlb":
            site.pages[f"/{entry.key}/{entry.key}.tsv.gz"] = content
        else:
            supply(tmp_path, entry.key).write_bytes(content)
        dataset = load_dataset(row.dataset)
        audit(dataset)
        assert (dataset.task, len(dataset.y)) == (row.task, row.rows)
        has_id = row.file in ("MagicTelescope.arff", "splice.arff", "titanic.csv", "spooky.csv")
        assert dataset.X.shape[1] == row.columns - has_id
