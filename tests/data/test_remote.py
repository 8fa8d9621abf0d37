import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from hugiml.data import NotSupplied, check_name, download, load_dataset
from hugiml.data.audit import audit
from hugiml.data.automl.catalogue import ENTRIES, Entry

ARFF = b"""@relation r
@attribute row numeric
@attribute x numeric
@attribute y numeric
@data
""" + b"".join(b"%d,%d,%d\n" % (i, i % 7, i % 3) for i in range(30))
TSV = gzip.compress(b"x\ttarget\n" + b"".join(b"%d\t%d\n" % (i, i % 3) for i in range(30)))


@pytest.fixture(autouse=True)
def toys(site):
    site.publish(7, ARFF, default_target_attribute="y", row_id_attribute="row")
    site.pages |= {"/toy/toy.tsv.gz": TSV, "/9_toy/9_toy.tsv.gz": TSV}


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
        ("openml:7", "/data/7.arff", ARFF[:-7], "checksum"),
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


@pytest.mark.parametrize("fault", [429, 500, 502, 503, 504, "hang up", "cut", "cut unannounced"])
@pytest.mark.parametrize("page", ["/api/v1/json/data/7", "/data/7.arff", "/toy/toy.tsv.gz"])
def test_a_passing_fault_is_waited_out(site, fault, page):
    site.faults[page] = [fault, fault]
    assert len(load_dataset("pmlb:toy" if "toy" in page else "openml:7").y) == 30
    assert site.requests.count(page) == 3


@pytest.mark.parametrize(("fault", "words", "tries"), [(503, "503", 5), ("cut", "Incomplete", 3)])
def test_a_lasting_fault_is_given_up_after_growing_pauses(
    site, refused, monkeypatch, fault, words, tries
):
    pauses = []
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 1)
    monkeypatch.setattr("time.sleep", pauses.append)
    site.faults["/toy/toy.tsv.gz"] = [fault] * 99
    refused(words, load_dataset, "pmlb:toy")
    assert len(site.requests) == tries
    assert pauses == [2, 4, 8][: tries - 2]


def test_files_travel_gzipped_with_a_line_of_progress(site, capsys):
    load_dataset("openml:7")
    assert site.gzipped == site.requests
    assert "Downloading 7.arff: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "answer",
    [
        b'{"error":{"code":"111","message":"Unknown dataset","additional_information":"Gone"}}',
        b"<oml:error><oml:code>111</oml:code><oml:message>Unknown dataset</oml:message>"
        b"<oml:additional_information>Gone</oml:additional_information></oml:error>",
    ],
)
def test_openmls_own_reason_is_passed_on(site, refused, answer):
    site.faults["/api/v1/json/data/9"] = [(412, answer)]
    refused("Unknown dataset; Gone (status 412)", load_dataset, "openml:9")
    assert len(site.requests) == 1


def test_openmls_busy_database_is_waited_out(site):
    site.faults["/api/v1/json/data/7"] = [(412, b'{"error":{"code":"107","message":"Busy"}}')]
    assert len(load_dataset("openml:7").y) == 30


@pytest.mark.parametrize("path", ["/data/7.arff", "/moved/7.arff"])
def test_a_file_that_has_moved_or_changed_is_described_anew(site, path):
    load_dataset("openml:7").source.path.unlink()
    del site.pages["/data/7.arff"]
    site.publish(7, ARFF + b"30,1,1\n", path, default_target_attribute="y")
    assert len(load_dataset("openml:7").y) == 31


def test_a_deactivated_dataset_is_called_so(site, refused):
    site.publish(8, ARFF, default_target_attribute="y", status="deactivated")
    content = site.pages.pop("/data/8.arff")
    refused("deactivated", load_dataset, "openml:8")
    site.pages["/data/8.arff"] = content
    assert "deactivated" in load_dataset("openml:8").notes[0]


def test_a_mirror_serves_the_files_too(site, monkeypatch):
    site.publish(8, ARFF, default_target_attribute="y", url=f"{site.url}//data/8.arff")
    site.pages = {f"/mirror{path}": page for path, page in site.pages.items()}
    monkeypatch.setenv("HUGIML_OPENML_URL", f"{site.url}/mirror/")
    load_dataset("openml:8")
    assert site.requests == ["/mirror/api/v1/json/data/8", "/mirror/data/8.arff"]


def test_pmlb_names_may_hold_a_plus_and_must_be_in_the_release(site, refused):
    site.pages["/parity5+5/parity5+5.tsv.gz"] = TSV
    assert len(load_dataset("pmlb:parity5+5").y) == 30
    refused("has no table 'newer'", load_dataset, "pmlb:newer")


def test_the_options_for_a_users_file_do_not_touch_a_download():
    dataset = load_dataset("pmlb:toy", separator=";")
    assert dataset.source.load(dataset.source.path).fingerprint == dataset.fingerprint


def test_a_description_cannot_point_at_a_local_file(site, refused, write):
    site.publish(7, ARFF, default_target_attribute="y", url=write(ARFF, "own.arff").as_uri())
    refused("not a web address", load_dataset, "openml:7")


def test_the_audit_can_be_answered_for_a_remote_table():
    assert load_dataset("openml:7", keep=["x"]).keep == ("x",)


@pytest.mark.parametrize("name", ["openml:iris", "openml:", "pmlb:../x", "opnml:31"])
def test_a_malformed_name_is_refused_without_a_request(site, refused, name):
    refused("unknown dataset", check_name, name)
    refused("unknown dataset", load_dataset, name)
    assert not site.requests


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
    site.publish(8, ARFF, default_target_attribute="y,row")
    dataset = listed("openml", "8", "x", 30, 2, 7, drop=["row"])
    assert (dataset.name, dataset.task, list(dataset.X)) == ("stock", "multiclass", ["y"])
    assert listed("pmlb", "toy", "target", 30, 1, 0).task == "regression"


@pytest.mark.parametrize("features", [1, 2])
def test_a_listing_may_or_may_not_count_a_marked_column(listed, features):
    assert list(listed("openml", "7", "y", 30, features, 3).X) == ["x"]


def test_a_row_without_a_target_counts_in_the_shape(site, listed):
    site.publish(8, ARFF + b"30,1,?\n")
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
            site.publish(entry.key, content)
        elif entry.site == "pmlb":
            site.pages[f"/{entry.key}/{entry.key}.tsv.gz"] = content
        else:
            supply(tmp_path, entry.key).write_bytes(content)
        dataset = load_dataset(row.dataset)
        audit(dataset)
        assert (dataset.task, len(dataset.y)) == (row.task, row.rows)
        has_id = row.file in ("MagicTelescope.arff", "splice.arff", "titanic.csv", "spooky.csv")
        assert dataset.X.shape[1] == row.columns - has_id
