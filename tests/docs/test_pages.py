"""The manual's examples run as they are written, page by page, in an empty folder.

A page's `python` and `sh` blocks run in order. A Python block whose first line is a comment with a
file's name is written to that file. An HTML comment on the line above a block can say:

    <!-- not run: REASON -->    it cannot run here
    <!-- exit status: N -->     its command ends with that status
    <!-- output -->             the last command printed each line of this `text` block
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Where a page names no tables, these stand in for the quick panel.
FEW_TABLES = '[tool.hugiml]\ndatasets = ["SpectorGrade", "HeartTransplantCensorStatus"]\n'


@dataclass
class Block:
    mark: str
    language: str
    code: str

    @property
    def runs(self):
        return self.language in ("python", "sh") and not self.mark.startswith("not run: ")


def blocks_of(page):
    return [Block(*found) for found in FENCE.findall(page.read_text("utf-8"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def wording_of(text):
    """The text without its numbers and layout, which vary with the libraries and the machine."""
    return " ".join(re.sub(r"[0-9.]+", "", text).split())


def run_shell(block):
    # A cluster gives the same scores, but takes longer to start than all else here takes to run.
    script = block.code.replace(" -n dask", "")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    expected = int(block.mark.removeprefix("exit status: ") or 0)
    assert done.returncode == expected, f"{script}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block.runs for block in blocks_of(page))], ids=name_of
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = blocks_of(page)
    if not any("--bench-datasets" in block.code for block in blocks):
        Path("pyproject.toml").write_text(FEW_TABLES)
    namespace, printed = {"__name__": "example"}, ""
    for block in blocks:
        if block.mark == "output":
            for line in block.code.splitlines():
                assert wording_of(line) in wording_of(printed)
        elif not block.runs:
            continue
        elif block.language == "sh":
            printed = run_shell(block)
        elif file := re.match(r"# (\S+\.py)\n", block.code):
            Path(file[1]).write_text(block.code)
        else:
            exec(compile(block.code, name_of(page), "exec"), namespace)


def test_the_manual_names_only_options_that_exist(pytestconfig):
    """This also covers the prose, and the examples that cannot run here."""
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"--bench-[a-z][a-z-]*", text))
    unknown = object()
    assert len(named) > 20
    assert {name for name in named if pytestconfig.getoption(name, unknown) is unknown} == set()


def test_the_readme_links_to_files_that_exist_and_to_every_page():
    """Sphinx checks the links of the other pages."""
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).is_file()] == []
    unlinked = {name_of(page) for page in PAGES} - set(links)
    assert unlinked == {"README.md", "docs/index.md", "docs/changelog.md"}
