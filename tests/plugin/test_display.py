"""What is on the screen, with pytest on a pseudo-terminal."""

import os
import re
import subprocess
from contextlib import suppress

import pytest

pty = pytest.importorskip("pty")

CONFTEST = """
    from sklearn.naive_bayes import GaussianNB
    from sklearn.tree import DecisionTreeClassifier

    from hugiml import Model

    class Broken(GaussianNB):
        def fit(self, X, y):
            raise RuntimeError(f"no luck with {len(X)} rows")

    def pytest_hugiml_models():
        tree = DecisionTreeClassifier(max_depth=1)
        return [Model("bayes", GaussianNB()), Model("årvore", tree), Model("broken", Broken())]
"""
CASES = "--bench-datasets IrisSetosa,WineClass0 --bench-outer-folds 2 --bench-models bayes,årvore"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.write("benchmarks/conftest.py", CONFTEST)
    for name in ("a_test.py", "test_z.py"):
        project.write(name, "def test_one(): pass\ndef test_two(): pass")
    return project


def on_terminal(project, arguments, **environment):
    """All that was written, and the lines that it leaves on the screen."""
    ours, theirs = pty.openpty()
    command = project.command(f"{arguments} --color=no", environment)
    with subprocess.Popen(**command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        written = b""
        with suppress(OSError):  # how Linux says that the other end was closed
            while chunk := os.read(ours, 4096):
                written += chunk
    os.close(ours)
    text = written.decode(environment.get("PYTHONIOENCODING", "utf-8"))
    return text, [overwritten(line) for line in text.split("\r\n")]


def overwritten(line):
    shown = ""
    for part in line.split("\r"):
        shown = part + shown[len(part) :]
    return shown.rstrip()


def test_the_bar_names_what_runs_and_leaves_one_screen(project):
    written, screen = on_terminal(project, f"benchmarks {CASES}", COLUMNS="80")
    assert re.search(r"\r[█░]+ 3/4 cases, [^\r]*: årvore on WineClass0", written)
    assert not re.search("[█░]|skipped|test_nested_cv|test_automl", "\n".join(screen))
    engine = next(i for i, line in enumerate(screen) if line.startswith("Engine:"))
    assert re.fullmatch(r"4 cases in \d+ s +\[100%\]", screen[engine + 1])
    assert "model comparison" in screen[engine + 2]
    assert screen[engine + 3].startswith("bayes has the best mean rank")
    assert len(screen) <= 26


def test_other_tests_keep_their_dots_on_a_narrow_ascii_terminal(project):
    written, screen = on_terminal(
        project,
        f"a_test.py benchmarks test_z.py {CASES},broken",
        COLUMNS="50",
        PYTHONIOENCODING="ascii",
    )
    bars = re.findall(r"\r([#-]+ \d/6 cases[^\r]*)", written)
    assert max(map(len, bars)) < 50
    assert any("1 failed" in bar for bar in bars)
    assert re.search(
        r"^a_test.py \.\.\n6 cases in \d+ s, 2 failed\n+test_z.py \.\. +\[100%\]$",
        "\n".join(screen),
        re.MULTILINE,
    )
    assert written.count("Traceback") == 1
    assert "2 failed, 8 passed" in written
    rules = [i for i, line in enumerate(screen) if re.search("model comparison|^Report:", line)]
    assert max(map(len, screen[slice(*rules)])) <= 50


def test_under_v_each_case_has_its_line_and_x_stops_at_a_failure(project):
    written, screen = on_terminal(project, f"benchmarks -vx {CASES},broken")
    outcomes = [line.split()[1] for line in screen if line.startswith("benchmarks/")]
    assert outcomes == ["PASSED", "PASSED", "FAILED"]
    assert "░" not in written
    for words in ("INCOMPLETE", "for each pair", "Overall:", "Resume with: python -m pytest"):
        assert words in written
