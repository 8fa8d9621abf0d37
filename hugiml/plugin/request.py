"""What the `nested_cv` and `automl` fixtures give a test."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from hugiml.data import Dataset
from hugiml.execution.jobs import EngineError
from hugiml.plugin import items, timings
from hugiml.protocol import Contestant
from hugiml.results.records import CaseRecord

if TYPE_CHECKING:
    from hugiml.plugin.bench import Bench

_FIXTURE = object()


class Evaluator:
    def __init__(
        self, bench: "Bench", test: pytest.Item, preprocessing: object, benchmark: BenchmarkFixture
    ) -> None:
        self._bench, self._test, self._preprocessing = bench, test, preprocessing
        self._benchmark, self._measured = benchmark, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._benchmark.skipped = True  # or it warns that a failed case gave it nothing to measure

    def __call__(
        self, dataset: Dataset | str, model: Contestant | str, preprocessing: object = _FIXTURE
    ) -> CaseRecord:
        """A dataset or model may be given by name. `preprocessing=None` applies none."""
        __tracebackhide__ = True
        bench, study, session = self._bench, self._bench.study, self._bench.session
        # A fresh Dataset has a fresh fingerprint, in case the test has changed the table.
        dataset = study.selection.dataset(dataset) if isinstance(dataset, str) else replace(dataset)
        model = bench.contestant(model, dataset) if isinstance(model, str) else model
        if reason := study.skip_reason(model, dataset):
            bench.skip(dataset.name, model.name, reason)
        preprocessing = self._preprocessing if preprocessing is _FIXTURE else preprocessing
        try:
            case = session.start(dataset, model, preprocessing)
            bench.lookahead.learn(self._test, case, preprocessing)
            session.wait(case)
        except (EngineError, OSError) as error:
            pytest.exit(f"the run cannot go on: {error}", pytest.ExitCode.INTERRUPTED)
        if case.skip_reason:
            bench.skip(dataset.name, case.identity.model, case.skip_reason)
        record = session.record(case, items.test_id(self._test))
        if record.status != "ok":
            pytest.fail(f"{record.status}: {record.error}", pytrace=False)
        self._test.user_properties.append((record.metric, record.score))
        if not self._measured:  # pytest-benchmark takes one measurement for each test
            timings.replay(self._benchmark, record)
            self._measured = True
        return record
