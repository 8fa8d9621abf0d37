"""The page as a reader meets it, in Chromium."""

import os
import re
import shutil
from dataclasses import replace
from io import BytesIO
from itertools import count

import numpy as np
import pytest
from matplotlib.image import imread

from hugiml.report.page import page as page_of
from hugiml.results.records import MetricRecord
from hugiml.results.summary import summarise

DESKTOP = {"width": 1100, "height": 700}
PHONE = {"width": 390, "height": 844}
PAPER = {"width": 680, "height": 1000}  # A4 within its margins
MODELS = ["logistic-regression", "random-forest", "xgboost", "lightgbm", "hugiml"]
QUIET = ["--disable-gpu", "--disable-quic"]  # Playwright itself turns off background networking


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        sync_playwright = None
    chromium = shutil.which("chromium")
    if not (chromium and sync_playwright):
        stop = pytest.fail if os.environ.get("HUGIML_NEEDS_BROWSER") else pytest.skip
        stop("needs Playwright, and chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("pages"), count()

    def address(run):
        path = folder / f"{next(numbers)}.html"
        path.write_text(page_of(run, summarise(run)), "utf-8")
        return path.as_uri()

    return address


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since each new one costs a second."""
    tab = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    tab.set_default_timeout(20_000)
    return tab


@pytest.fixture
def visit(tab):
    """Loads an address afresh. No page may throw an error or ask for anything but itself."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }

    def load(address, size=DESKTOP):
        tab.goto("about:blank")
        tab.set_viewport_size(size)
        tab.emulate_media(media="null", color_scheme="light", forced_colors="none")
        tab.goto(address)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield load
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def run(made_up_run):
    """Real and synthetic datasets in turn. The first model's terms name their dataset."""
    run = made_up_run(12, MODELS)
    for case in run.cases:
        term = {"class": "yes", "term": f"column of {case.dataset}", "weight": 1.0}
        case.folds[0].terms[:] = [term] if case.model == MODELS[0] else []
    return run


@pytest.fixture(scope="module")
def nested(written, run):
    return written(run)


@pytest.fixture(scope="module")
def mixed_run(automl_run, fail):
    """With a loss among its metrics, and a failure on d-2, a regression."""
    run = automl_run("30m", datasets=8)
    run.metrics = {"rmse": MetricRecord("lower", 0)}
    run.cases = [replace(c, metric="rmse") if c.metric == "r2" else c for c in run.cases]
    members = [{"learner": "lightgbm", "weight": 0.75}, {"learner": "knn", "weight": 0.25}]
    for fold in run.cases[0].folds:
        fold.pipeline.update(learner="lightgbm", members=members)
    return fail(run, [7])


@pytest.fixture(scope="module")
def mixed(written, mixed_run):
    return written(mixed_run)


def table(page, name="cases"):
    """Each column's texts, by its heading."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    header, *rows = page.locator(f"#{name}-table tr").evaluate_all(script)
    return {heading: [row[i] for row in rows] for i, heading in enumerate(header)}


def seen(page):
    """All that a reader's choices change."""
    return page.evaluate("""() => [
        [...document.querySelectorAll("input, select")].map(control => control.value),
        document.querySelector("main").innerText,
        document.querySelector("dialog[open]")?.innerText,
        [...document.querySelectorAll("[aria-sort]")].map(th => [th.textContent, th.ariaSort]),
    ]""")


def address_of(page):
    """`page.url` can lag behind a script's change."""
    return page.evaluate("location.href")


def settled(page):
    """The event of a changed address comes after the address itself."""
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return seen(page)


def printed(page):
    """The text of each sheet, without its white space."""
    from pypdf import PdfReader

    sheets = PdfReader(BytesIO(page.pdf(format="A4"))).pages
    return [re.sub(r"\s", "", sheet.extract_text()) for sheet in sheets]


def sort_by(page, heading):
    page.locator("#cases-table th").get_by_text(heading, exact=True).click()


def scores(run, model):
    return {case.dataset: case.score for case in run.cases if case.model == model}


def test_each_choice_has_an_address_and_a_place_in_the_history(visit, nested):
    page = visit(nested)
    states = [(address_of(page), seen(page))]
    for choose in [
        lambda: page.click("#tabs a:has-text('Synthetic')"),
        lambda: page.select_option("#terms-case", "logistic-regression on d5"),
        lambda: page.select_option("#measure", "fit s"),
        lambda: page.locator("#dataset-filter").press_sequentially("d1,d3"),
        lambda: page.fill("#model-filter", "boost, forest"),
        lambda: sort_by(page, "xgboost"),
        lambda: page.click("#cases-table td a"),
    ]:
        choose()
        states.append((address_of(page), seen(page)))
    assert len({url for url, _ in states}) == len({str(state) for _, state in states}) == 8
    for url, state in reversed(states[:-1]):
        page.go_back()
        assert (settled(page), address_of(page)) == (state, url)
    for url, state in states[1:]:
        page.go_forward()
        assert (settled(page), address_of(page)) == (state, url)
    assert seen(visit(states[-1][0])) == states[-1][1]


def test_tables_match_their_controls_after_leaving_and_coming_back(visit, nested):
    page = visit(nested)
    page.select_option("#terms-case", "logistic-regression on d7")
    page.select_option("#measure", "fit s")
    page.goto("about:blank")
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.input_value("#terms-case") == "logistic-regression on d7"
        assert table(page, "terms")["term"] == ["column of d7"]
        assert (page.input_value("#measure"), table(page)["xgboost"][0]) == ("fit s", "0.050")


def test_an_address_from_another_run_shows_the_default(visit, nested):
    stale = "#tab=r2&show=x&sort=model:gone&order=down&gap=a&versus=b&dataset=d0&model=%&at=no"
    assert seen(visit(nested + stale)) == seen(visit(nested))


def test_a_run_without_cases_opens_without_an_error(visit, written, made_up_run):
    assert "0 cases" in visit(written(made_up_run(0, 0)) + "#tab=x").inner_text("header")


def test_the_sort_follows_its_model_through_filters_and_tabs(visit, nested, run):
    page, own = visit(nested), scores(run, "xgboost")
    expected = sorted(own, key=own.get, reverse=True)
    sort_by(page, "xgboost")
    for models in ("", "boost,hugiml", "hugiml"):
        page.fill("#model-filter", models)
        assert table(page)["dataset"] == expected
    assert "sorted by xgboost, highest first" in page.inner_text("#shown")
    page.click("#tabs a:has-text('Real')")
    assert table(page)["dataset"] == [d for d in expected if run.datasets[d].scope == "real"]


def test_a_filter_does_not_change_who_is_best(visit, nested, run):
    page = visit(nested + "#models=hugiml")
    wins = {s.model: s.wins for s in summarise(run).views[0].comparison.leaderboard}
    assert page.locator("#cases-table .best").count() == wins["hugiml"] < 12


def test_the_gap_sorts_by_who_is_better_whatever_the_metric(visit, mixed, mixed_run):
    page = visit(mixed)
    page.select_option("#gap-a", "flaml")
    page.select_option("#gap-b", "kgpip")
    a, b = scores(mixed_run, "flaml"), scores(mixed_run, "kgpip")
    sign = {d: -1 if r.task == "regression" else 1 for d, r in mixed_run.datasets.items()}
    leads = sorted(((sign[d] * (a[d] - b[d]), d) for d in a if b[d]), reverse=True)
    shown = table(page)
    assert [name.split()[0] for name in shown["dataset"]] == [*(d for _, d in leads), "d-2"]
    assert shown["lead of flaml over kgpip"] == [*(f"{lead:+.4f}" for lead, _ in leads), "-"]


@pytest.mark.parametrize(("control", "noun"), [("dataset", "dataset"), ("model", "system")])
def test_a_filter_that_matches_nothing_says_so(visit, mixed, control, noun):
    page = visit(mixed)
    page.fill(f"#{control}-filter", "zzz")
    for part in ("#shown", "#pipelines-table"):
        assert f"No {noun} in this tab matches “zzz”" in page.inner_text(part)
    page.click("#shown a")
    assert (len(table(page)["dataset"]), page.input_value(f"#{control}-filter")) == (8, "")


def test_mixed_tasks_open_on_all_and_failures_are_reached_from_any_tab(visit, mixed):
    page = visit(mixed)
    assert page.inner_text(".view:visible h2").startswith("All 8 datasets")
    assert table(page, "pipelines")["flaml"][0] == "ensembles of 2:\nlightgbm 75%\nknn 25%"
    page.click("#tabs a:has-text('inary')")
    page.click("text=1 case failed")
    assert page.evaluate("document.activeElement.id") == "failures"
    assert "inary" in page.inner_text("#tabs [aria-current]")
    page.click("#failures-table a")
    assert re.search(r"(?s)kgpip on d-2.*no good\nTraceback", page.inner_text("dialog"))


def test_the_keyboard_alone_opens_a_case_and_copies_its_command(visit, nested):
    page = visit(nested)
    models = list(table(page))[2:]
    page.locator("#cases-table th a").last.focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    for _ in range(3):
        if page.evaluate("document.activeElement.textContent") != "Copy":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    test = f"benchmarks/test_nested_cv.py::test_nested_cv[d1-{models[1]}]"
    assert page.evaluate("navigator.clipboard.readText()") == f"pytest '{test}' --bench-panel=full"
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "model=" not in url)
    assert page.evaluate("document.activeElement.closest('tr').cells[0].textContent") == "d1"
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('#cases-table')") is None


def test_print_has_every_tab_and_the_open_case_once(visit, nested, run):
    text = "".join(printed(visit(nested + "#dataset=d3&model=xgboost")))
    for once in ["12 datasets (higher", "6 real datasets", "6 synthetic datasets", "xgboost on d3"]:
        assert text.count(once.replace(" ", "")) == 1, once
    assert "test_nested_cv[d3-xgboost]'--bench-panel=full" in text
    assert "pytestbenchmarks/test_nested_cv.py--bench-panel=full" in text


def test_a_long_table_has_its_headings_on_every_sheet(visit, written, made_up_run):
    page = visit(written(made_up_run([f"set-{i}" for i in range(90)], ["only"])))
    sheets = [text for text in printed(page) if re.search(r"set-\d+\d{3}0\.\d", text)]
    assert len(sheets) > 1
    assert all("rowsonly" in text for text in sheets)


def test_print_cuts_no_table_however_wide(visit, written, made_up_run):
    run = made_up_run(7, [f"a-model-with-a-long-name-{i}" for i in range(14)])
    run.datasets = {name: replace(d, scope="") for name, d in run.datasets.items()}
    page = visit(written(run) + "#dataset=d3&model=a-model-with-a-long-name-0", PAPER)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    edges = page.locator("main :is(table, svg, pre):visible").evaluate_all(
        "parts => parts.map(part => part.getBoundingClientRect().right)"
    )
    assert len(edges) > 10
    assert max(edges) <= PAPER["width"] + 1


def test_a_phone_shows_every_model_in_the_figures_and_keeps_names_in_sight(visit, nested):
    page = visit(nested, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for figure in ("critical-difference", "time", "size"):
        labels = page.locator(f".view:visible .{figure} text:visible").evaluate_all(
            "texts => texts.map(t => [t.textContent, t.getBoundingClientRect().toJSON()])"
        )
        boxes = {text.split()[0]: box for text, box in labels}
        for box in map(boxes.get, MODELS):
            assert (box["left"] >= 0, box["right"] <= 390, box["height"] >= 11) == (True,) * 3
    names = page.locator(".scroll:visible").evaluate_all("""boxes => boxes.flatMap(box => {
        box.scrollLeft = 1e4;
        return [...box.querySelectorAll("tbody tr:first-child .name")].slice(0, 2).map(
            cell => [box.scrollLeft, cell.getBoundingClientRect().toJSON()]);
    })""")
    assert sum(scrolled > 0 for scrolled, _ in names) >= 4
    assert all(box["left"] >= 0 and box["right"] < 250 for scrolled, box in names if scrolled)


@pytest.mark.parametrize(
    ("scheme", "forced"), [("dark", ""), ("dark", "colours"), ("dark", "dark"), ("light", "dark")]
)
def test_figures_can_be_read_in_every_dark_mode(visit, nested, scheme, forced):
    page = visit(nested)
    colours = "active" if forced == "colours" else "none"
    page.emulate_media(color_scheme=scheme, forced_colors=colours)
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": forced == "dark"})
    label = page.locator(".critical-difference text:visible", has_text="xgboost")
    brightness = imread(BytesIO(label.screenshot()))[..., :3].mean(axis=2)
    session.detach()
    assert np.ptp(brightness) > 0.5
    assert scheme == "light" or np.median(brightness) < 0.3


def test_names_stay_text_in_every_table_and_address(visit, written, awkward_run):
    page = visit(written(awkward_run))
    for case in awkward_run.cases[::7]:
        columns = table(page)
        row, column = columns["dataset"].index(case.dataset), list(columns).index(case.model)
        cell = page.locator("#cases-table tbody tr").nth(row).locator("td").nth(column)
        page.goto(cell.locator("a").evaluate("anchor => anchor.href"))
        settled(page)
        assert page.text_content("dialog h2") == f"{case.model} on {case.dataset}"
        assert page.locator("b, img").count() == 0
