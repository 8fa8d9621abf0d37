"""A local cluster under each of the TLS settings that Dask's configuration can hold."""

import shutil
import subprocess
from contextlib import ExitStack
from functools import partial

import dask
import pytest

from hugiml.execution import clients, versions
from hugiml.execution.cluster import Cluster
from hugiml.execution.dispatch import Dispatcher
from hugiml.execution.sandbox import Setup

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    key, cert = str(folder / "key.pem"), str(folder / "cert.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    roles = {role: {"key": key, "cert": cert} for role in ("scheduler", "worker", "client")}
    return {
        "distributed.comm.tls": dask.config.get("distributed.comm.tls") | roles | {"ca-file": cert}
    }


@pytest.mark.parametrize(
    ("setting", "has_certificates"),
    [
        ({"distributed.comm.require-encryption": True}, True),
        ({"distributed.comm.require-encryption": None}, True),
        ({"distributed.comm.require-encryption": False}, True),
        ({"distributed.comm.default-scheme": "tls"}, False),
    ],
)
def test_a_local_cluster_runs(certificates, setting, has_certificates, make_job, run):
    with (
        dask.config.set((certificates if has_certificates else {}) | setting),
        ExitStack() as stack,
    ):
        start = partial(clients.start_local, 1, False)
        engine = Dispatcher(Cluster(start, Setup(), versions.installed(), 120), list, 120)
        stack.callback(engine.close)
        run(engine, job := make_job(steps=2))
    assert job.values == {0: 0, 1: 1}
