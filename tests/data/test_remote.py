import gzip
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from hugiml.data import check_name, load_dataset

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
