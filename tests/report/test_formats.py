import json
import shlex
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from hugiml.report import write_reports
from hugiml.report.export import export
from hugiml.report.figures import figures
from hugiml.report.page import page
from hugiml.report.terminal import summary_lines
from hugiml.report.terms import term_table
from hugiml.results.records import DatasetRecord, FoldRecord, Settings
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


@pytest.mark.usefixtures("no_drawing")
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
    assert (parsed.tags.count("script"), {link[0] for link in parsed.links}) == (2, {"#"})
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


@pytest.mark.usefixtures("no_drawing")
def test_methods_describe_the_run_at_hand(made_up_run):
    run = made_up_run(4, 2)
    run.settings, run.versions = Settings(seed=0), {"client": {"scikit-learn": "1.7.2"}}
    text = "".join(Parsed(page_of(run)).texts)
    for fact in ["500 to 503 rows", "5 by 3 folds", "8 candidates", "seed=0", "learn 1.7.2"]:
        assert fact in text
    assert "tie-corrected Friedman" not in text


@pytest.mark.parametrize("form", ["chart", "narrow"])
def test_no_drawn_bar_covers_two_models_that_differ(made_up_run, form):
    run = made_up_run(20, 8)
    view = summarise(run).views[0]
    axes = getattr(figures(run, view)["critical-difference"], form).axes
    # Each name stands at the end of a line that starts on the axis.
    leaders = zip(axes.texts, axes.collections[0].get_segments(), strict=True)
    x = {label.get_text().split()[0]: line[0][0] for label, line in leaders}
    assert x == {standing.model: standing.mean_rank for standing in view.comparison.tested}
    differing = [pair for pair in view.comparison.pairs if pair.differs]
    assert axes.lines
    assert differing
    for start, *_, end in (bar.get_xdata() for bar in axes.lines):
        assert not any(start <= x[pair.a] and x[pair.b] <= end for pair in differing)


@pytest.mark.parametrize("models", [2, 30])
def test_a_plot_names_every_point_and_no_two_names_overlap(made_up_run, models):
    run = made_up_run(3, models)
    axes = figures(run, summarise(run).views[0])["time"].chart.axes
    assert {label.get_text() for label in axes.texts} == set(run.models)
    boxes = [label.get_window_extent() for label in axes.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * models


def test_a_notebooks_backend_that_is_missing_here_stops_no_figure(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "inline-of-another-environment")
    code = "from hugiml.report.charts import Chart; print(Chart('t', (1, 1), id).svg())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.startswith("<svg"), done.stderr


def terms_of(label, n):
    terms = [{"class": label, "term": f"x{i}", "weight": 1.0} for i in range(n)]
    return [*terms, {"class": label, "term": "(intercept)", "weight": 0.5}]


def test_every_class_keeps_its_intercept_and_its_share_of_the_terms():
    fold = FoldRecord(0, terms=[*terms_of("a", 9), *terms_of("b", 9), *terms_of(0.25, 1)])
    table, caption = term_table(fold, None, most=6)
    assert [" ".join(row[:2]) for row in table.rows] == [
        *("a (intercept)", "a x0", "a x1", "b (intercept)", "b x0", "b x1"),
        *("0.25 (intercept)", "0.25 x0"),
    ]
    assert "has 19 terms, of which the first 2 of each class are shown" in caption


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (terms_of("fraud", 3), "has 3 terms. They add up to the log-odds of class fraud."),
        (terms_of("legit", 3), "log-odds of class legit, not of the positive class, fraud."),
        ([{"term": "x", "weight": 1.0}], "sorts last. This run did not record the intercept."),
    ],
)
def test_the_terms_say_which_class_they_are_for(terms, expected):
    dataset = DatasetRecord("binary", 9, 1, "", 1, positive_class="fraud")
    assert expected in term_table(FoldRecord(0, terms=terms), dataset, most=10)[1]
