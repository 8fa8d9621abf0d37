import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hugiml.results.records import MetricRecord
from hugiml.results.store import read_run, save_run
from hugiml.results.summary import summarise

pytestmark = pytest.mark.usefixtures("hugiml")


def save(name, run):
    Path(name).mkdir()
    save_run(run, Path(name))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_help_imports_nothing_heavy():
    code = "from hugiml.cli import main; main(['--help'])"
    done = subprocess.run([sys.executable, "-Ximporttime", "-c", code], capture_output=True)
    assert b"stats" in done.stdout
    assert not re.search(rb"numpy|jinja2|pytest", done.stderr)


@pytest.mark.parametrize("line", ["", "nope", "stats", "stats no.csv", "report no", "compare a b"])
def test_usage_errors_exit_with_4(hugiml, line):
    status, output = hugiml(*line.split())
    assert (status, "error: " in output) == (4, True)


def test_init_writes_the_repositorys_test_and_never_overwrites(hugiml):
    assert hugiml("init", "new/project")[0] == 0
    ours = Path(__file__).parents[2] / "benchmarks/test_nested_cv.py"
    test = Path("new/project/benchmarks/test_nested_cv.py")
    assert test.read_text("utf-8") == ours.read_text("utf-8")
    test.write_text("mine")
    assert "kept" in hugiml("init", "new/project")[1]
    assert test.read_text() == "mine"


def test_the_examples_that_init_writes_work(hugiml):
    hugiml("init")
    conftest = Path("benchmarks/conftest.py")
    conftest.write_text(re.sub("# ?", "", conftest.read_text()))
    Path("data").mkdir()
    Path("data/churn.csv").write_text("age,churned\n30,yes\n40,no\n50,yes\n60,no\n")
    hooks = runpy.run_path(str(conftest))
    examples = hooks["pytest_hugiml_models"]() + hooks["pytest_hugiml_datasets"]()
    assert [example.name for example in examples] == ["knn", "churn"]


def test_stats_on_our_results_csv_gives_the_runs_statistics(hugiml, made_up_run, fail):
    run = fail(made_up_run(), [3])
    save("run", run)
    entry = json.loads(hugiml("stats", "run/results.csv", "--json")[1])
    expected = json.loads(json.dumps(summarise(run).as_json()))["roc_auc"]
    for key in ("n_datasets", "mean_ranks", "friedman", "pairs"):
        assert entry[key] == expected[key]


@pytest.mark.usefixtures("no_drawing")
def test_report_rebuilds_one_run_in_place(hugiml, made_up_run):
    save("run", made_up_run())
    assert hugiml("report", "run", "--control", "m2")[0] == 0
    assert json.loads(Path("run/summary.json").read_text())["roc_auc"]["control"] == "m2"
    assert Path("run/export/roc_auc-real-leaderboard.tex").is_file()


@pytest.mark.usefixtures("no_drawing")
def test_merging_leaves_every_stored_run_alone(hugiml, made_up_run):
    save("a", made_up_run(3, ["x"]))
    save("b", made_up_run(3, ["y"]))
    before = contents("a"), contents("b")
    assert hugiml("report", "a", "b", "--output", "b")[0] == 4
    assert hugiml("report", "a", "--output", "b")[0] == 4
    for folder in ("merged-run", "merged-run-2"):
        assert hugiml("report", "a", "b")[0] == 0
        assert len(read_run(Path(folder)).cases) == 6
    assert (contents("a"), contents("b")) == before


def test_compare_exits_by_its_verdict_and_writes_markdown(hugiml, made_up_run):
    save("base", made_up_run(2, ["x", "y"]))
    worse = made_up_run(2, ["x", "y"])
    worse.cases[0].folds[:] = [replace(f, score=f.score - 0.3) for f in worse.cases[0].folds]
    save("worse", worse)
    Path("pyproject.toml").write_text("[tool.hugiml.gate]\ncase_drop = 0.001")
    assert hugiml("compare", "base", "base")[0] == 0
    status, output = hugiml("compare", "base", "worse", "--markdown", "gate.md")
    for text in output, Path("gate.md").read_text():
        assert (status, "Gate FAILED: regression" in text, "x on d0" in text) == (1, True, True)
        assert "a drop of 0.001" in text


def test_diff_shows_only_what_moved(hugiml, made_up_run):
    run = made_up_run(3, 2)
    save("old", replace(run, versions={"client": {"scikit-learn": "1.6.1"}}))
    moved = [replace(fold, score=fold.score + 1e-6) for fold in run.cases[0].folds]
    save("new", replace(run, cases=[replace(run.cases[0], folds=moved), *run.cases[1:-1]]))
    status, output = hugiml("diff", "old", "new")
    assert (status, "old: scikit-learn 1.6.1" in output) == (0, True)
    assert re.findall(r"(d\d) +(m\d) .* (\S+)\n", output) == [
        ("d0", "m0", "1e-06"),
        ("d2", "m1", "-"),
    ]


def test_a_runs_own_metric_is_not_called_unknown(hugiml, made_up_run):
    run = made_up_run(2, 2)
    cases = [replace(case, metric="cost") for case in run.cases]
    save("run", replace(run, cases=cases, metrics={"cost": MetricRecord("lower")}))
    status, output = hugiml("report", "run", "--metric", "binary=cost")
    assert (status, "does not store the code of your metric cost" in output) == (4, True)
