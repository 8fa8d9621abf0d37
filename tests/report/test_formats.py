import json
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from hugiml.report import write_reports
from hugiml.report.charts import ACCENT
from hugiml.report.drawing import Line, Text
from hugiml.report.export import export
from hugiml.report.figures import figures
from hugiml.report.page import page
from hugiml.report.terminal import summary_lines
from hugiml.results.records import Settings
from hugiml.results.summary import summarise


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def page_of(run):
    return page(run, summarise(run))


def test_every_format_shows_the_numbers_of_summary_json(made_up_run, tmp_path):
    run = made_up_run(12, 4)
    run.datasets = {}
    summary = summarise(run)
    write_reports(run, summary, tmp_path)
    export(run, summary, tmp_path)
    entry = json.loads((tmp_path / "summary.json").read_text())["roc_auc"]
    numbers = [f"{score:.4f}" for score in entry["mean_scores"].values()]
    numbers += [f"{pair[key]:.4f}" for pair in entry["pairs"] for key in ("p_value", "p_holm")]
    for text in [
        "\n".join(summary_lines(run, summary)),
        "".join(path.read_text("utf-8") for path in tmp_path.glob("*.tex")),
        (tmp_path / "report.md").read_text("utf-8"),
        (tmp_path / "report.html").read_text("utf-8"),
    ]:
        assert [number for number in numbers if number not in text] == []


def test_names_stay_text_in_the_page_and_in_its_commands(awkward_run):
    parsed = Parsed(page_of(awkward_run))
    assert {"b", "img"}.isdisjoint(parsed.tags)
    assert (parsed.tags.count("script"), parsed.links) == (2, ["#failures"])
    assert set(awkward_run.models) <= set(parsed.texts)
    data = json.loads(next(text for text in parsed.texts if text.startswith('{"measures"')))
    assert [shlex.split(case["command"]) for case in data["cases"]] == [
        ["pytest", case.test_id, "--bench-panel=full"] for case in awkward_run.cases
    ]


def test_names_stay_text_in_markdown_svg_and_file_names(awkward_run, tmp_path):
    markdown_it = pytest.importorskip("markdown_it")
    export(awkward_run, summarise(awkward_run), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    source = (tmp_path / "out/report.md").read_text("utf-8")
    parsed = Parsed(markdown_it.MarkdownIt().enable("table").render(source))
    assert {"a", "b", "script", "em"}.isdisjoint(parsed.tags)
    assert {name for name in awkward_run.models if name.isprintable()} <= set(parsed.texts)
    [diagram] = tmp_path.glob("out/*critical-difference.svg")
    assert "<b>&_%" in "".join(ElementTree.parse(diagram).getroot().itertext())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_awkward_names(awkward_run, tmp_path):
    export(awkward_run, summarise(awkward_run), tmp_path)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("failed", [0, 1100])
def test_the_page_of_1100_cases_is_under_5_mb(made_up_run, fail, failed):
    run = fail(made_up_run(100, 11), range(failed), "Error\n" + 'File "x", in <module>\n' * 1000)
    assert len(page_of(run).encode()) < 5e6


@pytest.mark.parametrize(("datasets", "models"), [(0, 0), (1, 1), (1, 3), (3, 1)])
def test_the_smallest_runs_have_a_page(made_up_run, datasets, models):
    texts = Parsed(page_of(made_up_run(datasets, models))).texts
    assert any(f"{datasets * models} case" in text for text in texts)


def test_methods_describe_the_run_at_hand(made_up_run):
    run = made_up_run(4, 2)
    run.settings, run.versions = Settings(seed=0), {"client": {"scikit-learn": "1.7.2"}}
    text = "".join(Parsed(page_of(run)).texts)
    for fact in ["500 to 503 rows", "5 by 3 folds", "8 candidates", "seed=0", "learn 1.7.2"]:
        assert fact in text
    assert "tie-corrected Friedman" not in text


def test_no_drawn_bar_covers_two_models_that_differ(made_up_run):
    run = made_up_run(20, 8)
    view = summarise(run).views[0]
    comparison, shapes = view.comparison, figures(run, view)["critical-difference"].picture.shapes
    x = {
        label.text.split()[0]: leader.points[0][0]
        for leader, label in pairwise(shapes)
        if isinstance(label, Text) and label.anchor != "middle"
    }
    bars = [s.points for s in shapes if isinstance(s, Line) and s.colour == ACCENT]
    differing = [pair for pair in comparison.pairs if pair.differs]
    assert bars
    assert differing
    for (start, _), (end, _) in bars:
        assert not any(start <= x[pair.a] and x[pair.b] <= end for pair in differing)


@pytest.mark.parametrize(("n", "caption"), [(3, "has 3 terms."), (10_001, "first 10000 are shown")])
def test_an_intercept_is_no_term_and_is_never_cut(made_up_run, n, caption):
    run = made_up_run(1, 1)
    terms = run.cases[0].folds[0].terms
    terms[:] = [terms[0]] * n + [{"term": "(intercept)", "weight": 0.5, "support": 1.0}]
    assert caption in (html := page_of(run))
    assert "(intercept)" in html
