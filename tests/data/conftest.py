import gzip
import hashlib
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from hugiml.data import download
from hugiml.errors import InputError


@pytest.fixture
def people():
    """A small clean table with each kind of column."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 60),
            "income": (rng.random(60) * 9000).round(2),
            "city": rng.choice(["Zürich", "New York, NY", "O'Fallon", "None"], 60),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 60), "D"),
            "member": rng.random(60) < 0.5,
            "label": rng.choice(["yes", "no"], 60),
        }
    )
    frame.loc[[3, 9], "income"] = np.nan
    frame.loc[5, "city"] = None
    return frame


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def refused():
    """Check that a call fails with one line that holds the given words."""

    def refused(words, call, *arguments, **options):
        with pytest.raises(InputError) as caught:
            call(*arguments, **options)
        assert words in str(caught.value)
        assert "\n" not in str(caught.value)

    return refused


class Site(HTTPServer):
    """OpenML and PMLB on loopback. A page's `faults` are used up, one for each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Visit)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.faults, self.requests, self.gzipped = {}, {}, [], []

    def publish(self, number, arff, path=None, **about):
        path = path or f"/data/{number}.arff"
        about = {"url": self.url + path, "md5_checksum": hashlib.md5(arff).hexdigest()} | about
        description = json.dumps({"data_set_description": about}).encode()
        self.pages |= {f"/api/v1/json/data/{number}": description, path: arff}


class Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append(self.path)
        page = site.pages.get(self.path)
        status, body = (404, b"") if page is None else (200, page)
        fault = site.faults[self.path].pop(0) if site.faults.get(self.path) else None
        if fault == "hang up":
            return
        if isinstance(fault, int | tuple):
            status, body = fault if isinstance(fault, tuple) else (fault, b"<html>")
        self.send_response(status)
        if "gzip" in self.headers["Accept-Encoding"]:
            site.gzipped.append(self.path)
            body = gzip.compress(body, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        if fault != "cut unannounced":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if str(fault).startswith("cut") else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch, tmp_path):
    """Both repositories without any table, and an empty cache."""
    with Site() as server:
        monkeypatch.setenv("HUGIML_OPENML_URL", server.url)
        monkeypatch.setenv("HUGIML_PMLB_URL", server.url)
        monkeypatch.setenv("HUGIML_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
