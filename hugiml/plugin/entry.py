"""What pytest loads. It is in every run of the user's environment, so it imports nothing heavy."""

from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from hugiml.imports import lasting_imports
from hugiml.plugin import arguments, common_names, hookspecs, on_request, repeats, scope

if TYPE_CHECKING:
    from pytest_benchmark.fixture import BenchmarkFixture

    from hugiml.plugin.bench import Bench
    from hugiml.results.records import CaseRecord

_XDIST_REFUSAL = "xdist would split the comparison between its workers: use -n dask instead"


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    arguments.add_options(parser)
    pluginmanager.register(_XdistWatch(parser), "hugiml-xdist-watch")
    common_names.register(pluginmanager)


class _XdistWatch:
    """xdist may be loaded before this plugin or after it."""

    def __init__(self, parser: pytest.Parser) -> None:
        self._parser = parser

    def pytest_plugin_registered(self, plugin: object) -> None:
        if getattr(plugin, "__name__", None) == "xdist.plugin":
            arguments.let_xdist_parse_dask(self._parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(args: list[str], parser: pytest.Parser) -> Generator[None]:
    arguments.rewrite_n_dask(args)
    yield  # the conftest files may add options
    arguments.refuse_mistyped(args, parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", on_request.DESCRIPTION)
    config.pluginmanager.register(repeats, "hugiml-repeats")
    if given := arguments.given(config):
        if config.getoption("dist", "no") != "no":
            raise pytest.UsageError(_XDIST_REFUSAL)
        if "baseline" in given:  # the gate must run even if no case is collected
            _bench(config)


@pytest.hookimpl(wrapper=True)
def pytest_report_header(config: pytest.Config) -> Generator[None, list, list]:
    lines = yield
    if not (config.getoption("dask") or arguments.given(config)):
        return lines
    from hugiml.plugin import timings

    return lines if timings.is_wanted(config) else timings.without_header(lines)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report, config = (yield), collector.config
    if bench := config.pluginmanager.get_plugin("hugiml-bench"):
        ours = [test for test in report.result if not bench.is_for_other_protocol(test)]
        if len(ours) < len(report.result) and collector.path.resolve() not in arguments.named_paths(
            config
        ):
            report.result = ours
    return report


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if scope.is_ours(metafunc) and not on_request.is_waiting(metafunc.definition):
        _bench(metafunc.config).parametrize(metafunc)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if waiting := [item for item in items if on_request.is_waiting(item)]:
        config.hook.pytest_deselected(items=waiting)
        items[:] = [item for item in items if item not in waiting]


def _bench(config: pytest.Config) -> "Bench":
    if not config.pluginmanager.has_plugin("hugiml-bench"):
        with lasting_imports():
            from hugiml.plugin.bench import Bench

        config.pluginmanager.register(Bench(config), "hugiml-bench")
    return config.pluginmanager.get_plugin("hugiml-bench")  # type: ignore[return-value]


@pytest.fixture(scope="session")
def hugiml_bench(pytestconfig: pytest.Config) -> "Bench":
    """The state behind the fixtures of hugiml-bench."""
    if hasattr(pytestconfig, "workerinput"):
        pytest.fail(_XDIST_REFUSAL, pytrace=False)
    return _bench(pytestconfig)


@pytest.fixture(scope="session")
def hugiml_cases(hugiml_bench: "Bench") -> "Bench":
    """Marks a test whose `nested_cv` or `automl` fixture is ours, rather than another project's."""
    return hugiml_bench


@pytest.fixture
def hugiml_dataset(request: pytest.FixtureRequest, hugiml_bench: "Bench") -> "Bench":
    """Marks a test whose `dataset` fixture is ours."""
    scope.require(request, "dataset")
    return hugiml_bench


@pytest.fixture
def hugiml_model(request: pytest.FixtureRequest, hugiml_bench: "Bench") -> "Bench":
    """Marks a test whose `model` fixture is ours."""
    scope.require(request, "model")
    return hugiml_bench


@pytest.fixture
def hugiml_system(request: pytest.FixtureRequest, hugiml_bench: "Bench") -> "Bench":
    """Marks a test whose `system` fixture is ours."""
    scope.require(request, "system")
    return hugiml_bench


@pytest.fixture
def nested_cv(
    request: pytest.FixtureRequest,
    hugiml_cases: "Bench",
    preprocessing: object,
    benchmark: "BenchmarkFixture",
) -> "Iterator[Callable[..., CaseRecord]]":
    """`nested_cv(dataset, model, preprocessing)` returns the case's record, or fails the test."""
    from hugiml.plugin.request import Evaluator

    with Evaluator(hugiml_cases, request.node, preprocessing, benchmark) as evaluator:
        yield evaluator


@pytest.fixture
def automl(
    request: pytest.FixtureRequest, hugiml_cases: "Bench", benchmark: "BenchmarkFixture"
) -> "Iterator[Callable[..., CaseRecord]]":
    """`automl(dataset, system)` returns the case's record, or fails the test."""
    from hugiml.plugin.request import Evaluator

    with Evaluator(hugiml_cases, request.node, None, benchmark) as evaluator:
        yield lambda dataset, system: evaluator(dataset, system)
