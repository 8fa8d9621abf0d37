import pytest

from hugiml.kgpip_training.given_tables import GivenTables


@pytest.mark.parametrize("given", [".", "Manifest.CSV"])
def test_a_manifest_is_found_in_any_letter_case(tmp_path, given):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,b\n")
    (tmp_path / "Manifest.CSV").write_text("file,target,source\nt.csv,y,ours\n")
    assert GivenTables([str(tmp_path / given)]).sources == {"t": "ours"}
