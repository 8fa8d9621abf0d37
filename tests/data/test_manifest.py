import pickle
import shutil

import pytest

from hugiml.data import Dataset
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles


@pytest.fixture
def folder(people, tmp_path):
    people.to_csv(tmp_path / "club.csv", index=False)
    people.drop(columns="member").to_csv(tmp_path / "guild.tsv", index=False, sep="\t")
    return tmp_path


def test_one_file_is_read_only_when_its_loader_is_called(write, refused):
    sources = file_sources(write("x,y\n", "later.csv"), Roles("y", drop=["x"]))
    assert list(sources) == ["later"]
    refused("no rows", sources["later"])


def test_a_manifest_gives_each_file_its_roles(folder, write):
    write(
        "File;target;task;drop;keep;group;time;source\n"
        'club.csv;label;;"income; city";member;age;joined;?\n'
        "guild.tsv;age;multiclass;;;;;x\n",
        "manifest.csv",
    )
    sources = pickle.loads(pickle.dumps(file_sources(folder)))
    club, guild = sources["club"](), sources["guild"]()
    assert (club.name, list(club.X), club.keep) == ("club", ["joined", "member"], ("member",))
    assert (club.groups.name, club.times.name) == ("age", "joined")
    assert (guild.task, guild.groups) == ("multiclass", None)


def test_options_apply_to_the_listed_tables_that_have_the_column(folder, write):
    write("file,target\nclub.csv,label\nguild.tsv,label\n", "manifest.csv")
    club, guild = (load() for load in file_sources(folder, Roles(drop=["member"])).values())
    assert "member" not in club.X
    assert "There is no column 'member' to drop." in guild.notes


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ("file,target\nclub.csv,label\nclub.csv,age\n", "would both be named 'club'"),
        ("file,target\nclub.csv,\n", "club.csv has no target"),
        ("file,taget\nclub.csv,label\n", "needs a column 'target', and has 'file' and 'taget'"),
        ("file,target\ngone.csv,label\n", "there is no file"),
        ("file,target,task\nclub.csv,label,binry\n", "Did you mean 'binary'?"),
        ("path,target\nclub.csv,label\n", "unknown column 'file'"),
        ("file,target\n", "no file is listed"),
    ],
)
def test_a_bad_manifest_is_refused_at_once(folder, write, refused, manifest, words):
    write(manifest, "manifest.csv")
    refused(words, file_sources, folder)


def test_what_is_missing_is_named(folder, refused):
    refused("needs a manifest.csv", file_sources, folder)
    refused("--bench-target", file_sources, folder / "club.csv")
    refused("there is no file", file_sources, folder / "gone.csv", Roles("label"))


def test_a_manifest_is_found_in_any_letter_case(folder, write):
    manifest = write("file,target\nclub.csv,label\n", "Manifest.CSV")
    assert list(file_sources(folder)) == list(file_sources(manifest)) == ["club"]


def test_a_source_reads_a_copy_with_the_same_roles(folder, write, tmp_path_factory):
    write("file,target,task,drop,group\nclub.csv,age,multiclass,city,label\n", "manifest.csv")
    listed = file_sources(folder, Roles(drop=["member", "absent"], time="joined"))["club"]()
    named = Dataset.from_file(folder / "club.csv", "label", name="own", drop=iter(["age"]))
    copy = shutil.move(folder / "club.csv", tmp_path_factory.mktemp("elsewhere"))
    for dataset in (listed, named):
        again = pickle.loads(pickle.dumps(dataset.source)).load(copy)
        assert (again.name, again.fingerprint) == (dataset.name, dataset.fingerprint)


def test_a_source_remembers_the_table_as_it_was_read(folder, people):
    untouched, edited = (Dataset.from_file(folder / "club.csv", "label") for _ in range(2))
    edited.X.loc[0, "age"] += 1
    assert edited.source.fingerprint == untouched.fingerprint != edited.fingerprint
    assert Dataset.from_frame(people, "label").source is None
