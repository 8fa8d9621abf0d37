"""Models that crash, hang or kill their worker, beside ones that behave."""

import logging

import psutil
import pytest
from distributed import LocalCluster

HEALTHY = ["plain", "tuned", "fork", "spawn", "parallel"]
KILLERS = ["kill-worker", "kill-sandbox"]


@pytest.fixture(scope="module")
def local(new_project):
    project = new_project()
    models = ",".join(["hang", *HEALTHY, *KILLERS, "segfault"])
    chosen = "--bench-datasets=small", f"--bench-models={models}", "--bench-dir=run"
    # The limit is for `hang`, and leaves the others room on a loaded machine.
    session = project.start("-n", "dask", "--bench-workers=2", "--bench-timeout=12s", *chosen)
    session.wait_for(lambda: "Engine:" in session.output)
    project.listening = [
        socket.laddr.ip
        for process in session.family()
        for socket in process.net_connections()
        if socket.status == psutil.CONN_LISTEN
    ]
    project.rival = project.start(*chosen, "--bench-resume").finish()
    project.session = session.finish()
    return project


@pytest.fixture(scope="module")
def remote(new_project):
    """On a cluster that cannot import the project, with two threads of 450 MB on one worker."""
    project = new_project()
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        memory_limit=900 * 10**6,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        project.session = project.start(
            *("--bench-datasets=small,large", "--bench-models=plain,tuned,fork,hoard"),
            *(f"--bench-scheduler={cluster.scheduler_address}", "-k", "not large-hoard"),
            "--bench-dir=run",
        ).finish()
    return project


def test_a_segfault_is_a_crash_that_names_the_users_line(local):
    case = local.cases()["small", "segfault"]
    assert (case.status, case.score) == ("crash", None)
    assert "Segmentation fault" in case.error
    assert "conftest.py" in case.error


def test_a_hang_is_a_timeout(local):
    case = local.cases()["small", "hang"]
    assert (case.status, case.score) == ("timeout", None)


def test_no_other_case_suffers_and_process_pools_work(local, undisturbed, outcome):
    assert local.session.status == 1
    assert "2 failed, 7 passed" in local.session.output
    for model in HEALTHY:
        case = local.cases()["small", model]
        expected = undisturbed["small", "tuned" if model == "tuned" else "plain"]
        assert outcome(case) == outcome(expected)
        assert case.case_seconds is not None


@pytest.mark.parametrize("model", KILLERS)
def test_a_killed_fold_is_retried_and_loses_the_case_its_time(local, undisturbed, outcome, model):
    case = local.cases()["small", model]
    assert outcome(case) == outcome(undisturbed["small", "plain"])
    assert (case.status, case.case_seconds) == ("ok", None)
    assert local.count(model.removeprefix("kill-")) == 5 + 1


def test_everything_listens_on_loopback(local):
    assert set(local.listening) == {"127.0.0.1"}


def test_a_second_run_on_the_folder_is_refused(local):
    assert local.rival.status == pytest.ExitCode.USAGE_ERROR
    assert "another run is using" in local.rival.output


def test_the_run_leaves_no_process_and_no_log_of_dask(local):
    assert not local.session.survivors()
    assert "distributed" not in local.session.output


def test_the_users_code_travels_to_an_existing_cluster(remote, undisturbed, outcome):
    for names, expected in undisturbed.items():
        assert outcome(remote.cases()[names]) == outcome(expected)
    assert remote.cases()["small", "fork"].status == "ok"


def test_a_large_table_is_spread_with_the_same_scores(remote, undisturbed, outcome):
    wide, narrow = remote.cases()["large", "tuned"], undisturbed["large", "tuned"]
    assert (wide.workers, narrow.workers) == (2, 1)
    assert outcome(wide) == outcome(narrow)


def test_exhausting_a_workers_memory_is_a_crash(remote):
    case = remote.cases()["small", "hoard"]
    assert case.status == "crash"
    assert "memory" in case.error
