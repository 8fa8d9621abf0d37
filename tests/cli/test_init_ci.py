"""`hugiml init --ci github`."""

import shutil
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path
from zipfile import Path as ZipPath

import pytest
import sklearn

import hugiml
from hugiml.cli import main
from hugiml.gate.thresholds import Thresholds, load_thresholds


def init(folder):
    assert main(["init", str(folder), "--ci", "github"]) == 0
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def test_a_new_project_gets_all_that_its_job_installs_and_reads(tmp_path):
    files = init(tmp_path)
    assert init(tmp_path) == files
    assert load_thresholds(tmp_path) == Thresholds()
    assert b".bench/" in files[".gitignore"].split()
    assert all(b"baseline-sklearn1%d" % minor in files["tox.ini"] for minor in range(6, 10))
    _, wheel, *pins = files["benchmarks/requirements-gate.txt"].decode().splitlines()
    assert f"scikit-learn=={sklearn.__version__}" in pins
    [shipped] = metadata.distributions(path=[str(tmp_path / wheel)])
    assert {point.group for point in shipped.entry_points} == {"console_scripts", "pytest11"}
    source = Path(hugiml.__file__).parent
    for file in (*source.rglob("*.py"), *source.rglob("*.npz")):
        inside = ZipPath(tmp_path / wheel, file.relative_to(source.parent).as_posix())
        assert inside.read_bytes() == file.read_bytes()


def test_a_projects_own_files_are_kept_or_only_added_to(tmp_path):
    theirs = {
        "tox.ini": b"[tox]\n",
        ".github/workflows/benchmarks.yml": b"name: mine\n",
        "pyproject.toml": b'[project]\r\nname = "mine"',
        ".gitignore": b".tox/",
    }
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    files = init(tmp_path)
    assert all(files[name].startswith(content) for name, content in theirs.items())
    assert [files[name] for name in list(theirs)[:2]] == list(theirs.values())[:2]
    assert tomllib.loads(files["pyproject.toml"].decode())["project"] == {"name": "mine"}
    assert files[".gitignore"].split().count(b".tox/") == 1
    assert b"package = wheel" in files["tox-benchmarks.ini"]


def test_settings_that_cannot_be_added_to_stay_valid(tmp_path):
    settings = b"[tool]\nhugiml = {seed = 1}\n"
    (tmp_path / "pyproject.toml").write_bytes(settings)
    assert init(tmp_path)["pyproject.toml"] == settings


@pytest.mark.parametrize("inside", [".", "packages/my lib"])
def test_the_workflow_is_at_the_top_of_the_repository_and_passes_actionlint(tmp_path, inside):
    (tmp_path / ".git").mkdir()
    init(tmp_path / inside)
    [workflow] = tmp_path.glob(".github/workflows/*.yml")
    assert f'working-directory: "{inside}"' in workflow.read_text()
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    subprocess.run(["actionlint", workflow], check=True, cwd=tmp_path)
