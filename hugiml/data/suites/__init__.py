"""The official suites. Each is a TOML file beside this one, which lists its tables and metrics."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

SUITE_NAMES = tuple(sorted(path.stem for path in Path(__file__).parent.glob("*.toml")))


class SuiteTable(NamedTuple):
    """A table as its suite lists it."""

    name: str
    rows: int
    features: int
    classes: int  # 0 for regression
    task_id: int | None = None  # OpenML's, which has the splits; None for a table of PMLB
    repeats: int | None = None  # that are used, from the first on; None for all
    folds: int | None = None  # likewise, in each repeat; for a table of PMLB, how many are drawn
    seed: int | None = None  # of the shuffle of a table of PMLB
    metric: str | None = None

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(self.classes, "multiclass")


@cache
def tables_of(suite: str) -> dict[str, SuiteTable]:
    """A suite's tables by their dataset names, such as "cc18:credit-g"."""
    listing = tomllib.loads((Path(__file__).parent / f"{suite}.toml").read_text("utf-8"))
    if "tables_of" in listing:
        tables = list(tables_of(listing["tables_of"]).values())
    else:
        columns = listing["columns"]
        tables = [SuiteTable(**dict(zip(columns, row, strict=True))) for row in listing["tables"]]
    metrics, splits = listing.get("metrics", {}), listing.get("splits", {})
    return {
        f"{suite}:{table.name}": table._replace(metric=metrics.get(table.task), **splits)
        for table in tables
    }


def suite_panels() -> dict[str, tuple[str, ...]]:
    """Each suite's dataset names, which `load_dataset` takes. Nothing is downloaded.

    Examples
    --------
    >>> from hugiml.data import suite_panels
    >>> suite_panels()["cc18"][:2]
    ('cc18:kr-vs-kp', 'cc18:letter')
    """
    return {suite: tuple(tables_of(suite)) for suite in SUITE_NAMES}
