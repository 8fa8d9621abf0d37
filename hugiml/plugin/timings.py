"""Hand the workers' times to pytest-benchmark, which would otherwise time our waiting."""

import os
from collections.abc import Iterator

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from hugiml.protocol import Protocol
from hugiml.results.records import CaseRecord

_PHASES = ("load_seconds", "tune_seconds", "fit_seconds", "predict_seconds")


class _Clock:
    """Stands still, except when a recorded time is replayed."""

    now = 0.0


def worker_time() -> float:
    return _Clock.now


def group(protocol: Protocol) -> str:
    return f"{protocol.title}: all the phases of one {protocol.part}"


def mark(protocol: Protocol) -> pytest.MarkDecorator:
    return pytest.mark.benchmark(group=group(protocol), timer=worker_time)


def replay(benchmark: BenchmarkFixture, case: CaseRecord) -> None:
    """One round for each fold."""
    times: Iterator[float] = (
        sum(getattr(fold, phase) or 0 for phase in _PHASES) for fold in case.folds
    )

    def one_fold() -> None:
        _Clock.now += next(times)

    shown = ("metric", "score", "tune_seconds", "fit_seconds", "predict_seconds", "case_seconds")
    for name in ("dataset", "model", *shown, "workers", "inspection_units"):
        benchmark.extra_info[name] = getattr(case, name)
    benchmark.pedantic(one_fold, rounds=len(case.folds))


def is_wanted(config: pytest.Config) -> bool:
    """Its table would bury the comparison, so it needs -v, or one of its own options."""
    # By their spelling, since which of its options have a default differs between its releases.
    added = [*config.getini("addopts"), *os.environ.get("PYTEST_ADDOPTS", "").split()]
    given = (*config.invocation_params.args, *added)
    return config.get_verbosity() > 0 or any(word.startswith("--benchmark-") for word in given)


def without_header(lines: list[object]) -> list[object]:
    """Its line gives the defaults of its timer, which no case uses."""
    return [line for line in lines if not str(line).startswith("benchmark: ")]
