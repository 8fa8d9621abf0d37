"""The examples in the API reference's docstrings run as doctests."""

import doctest
import pkgutil
import re
from pathlib import Path

import pytest

import hugiml

API = (Path(__file__).parents[2] / "docs/reference/api.md").read_text("utf-8")
NAMES = re.findall(r"^\.\. auto\w+:: ([\w.]+)", API, re.MULTILINE)


@pytest.mark.parametrize("name", hugiml.__all__)
def test_a_public_name_is_in_the_reference_with_an_example(name):
    assert f"hugiml.{name}" in NAMES
    assert any(test.examples for test in doctest.DocTestFinder().find(getattr(hugiml, name)))


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public, runner = pkgutil.resolve_name(name), doctest.DocTestRunner(verbose=False)
    for part in getattr(public, "__mro__", [public]):  # the reference shows inherited methods too
        if part.__module__.startswith("hugiml."):
            for test in doctest.DocTestFinder().find(part):
                runner.run(test)
    assert runner.failures == 0
