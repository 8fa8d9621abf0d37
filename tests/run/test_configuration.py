import pytest

from hugiml.errors import InputError
from hugiml.options import Options, as_arguments, from_arguments
from hugiml.run.configuration import filled_in, project_options, without_idle_roles

EARLIER = {"data": "t.csv", "target": "y", "drop": ["a", "b"], "models": "nb", "seed": 0}


def filled(defaults=EARLIER, **given):
    return filled_in(Options.of(given), defaults).values()


def test_options_survive_a_command_line():
    assert from_arguments(as_arguments(EARLIER)) == EARLIER


def test_what_is_not_given_is_inherited():
    assert filled(models="a") == EARLIER | {"models": "a"}
    assert filled(data="./t.csv") == EARLIER | {"data": "./t.csv"}


def test_other_tables_do_not_inherit_the_roles_of_the_old_one():
    assert filled(panel="real") == {"panel": "real", "models": "nb", "seed": 0}
    assert filled(data="u.csv") == {"data": "u.csv", "models": "nb", "seed": 0}


def test_names_may_pick_among_an_inherited_folders_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("x,y\n1,2\n")
    (tmp_path / "manifest.csv").write_text("file,target\na.csv,y\nb.csv,y\n")
    folder = {"data": str(tmp_path)}
    assert filled(folder, datasets="a") == folder | {"datasets": "a"}
    assert filled(folder, datasets="IrisSetosa") == {"datasets": "IrisSetosa"}


def test_the_other_protocols_options_are_not_inherited():
    assert "models" not in filled(budget="5s")
    assert filled({"models": "a", "systems": "b"}) == {"models": "a"}


def test_a_projects_roles_wait_for_a_table():
    options = filled_in(Options(), {"target": "y", "metric": "f1"})
    assert without_idle_roles(options, Options()).values() == {"metric": "f1"}


def test_pyproject_takes_lists_and_paths_from_its_own_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "pyproject.toml").write_text(
        '[tool.hugiml]\nmodels = ["a", "b"]\nouter-folds = 3\ndata = "t.csv"\n'
        'metric = {binary = "f1"}\n[tool.hugiml.gate]\nalpha = 0.1\n'
    )
    assert project_options(tmp_path / "sub").values() == {
        "data": "../t.csv",
        "models": "a,b",
        "metric": "binary=f1",
        "outer_folds": 3,
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [("metrik = 'f1'", "Did you mean 'metric'"), ("seed = 'x'", "whole number"), ("a b", "")],
)
def test_a_mistake_in_pyproject_names_the_file(tmp_path, line, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.hugiml]\n{line}\n")
    with pytest.raises(InputError, match=f"pyproject.toml: .*{message}"):
        project_options(tmp_path)
