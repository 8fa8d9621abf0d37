"""Time reading, the audit, the search for twins and the fingerprint, beside pandas' own readers.

python benchmarks/speed/loading.py [ROWS COLUMNS | FOLDER]

Without arguments: a tall and a wide generated table, each in two sizes. FOLDER has a manifest.csv.
"""

import gzip
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from hugiml.data import Dataset, warm_up
from hugiml.data.audit import audit, twins
from hugiml.data.manifest import file_sources
from hugiml.errors import InputError

SHAPES = [(10_000, 20), (100_000, 20), (2_000, 100), (2_000, 1_000)]
LEVELS = ["north", "south", "east", "west"]
XLSX_SHARE = 50  # a workbook gets one row in so many, or writing it would take minutes


def make_table(rows: int, columns: int) -> pd.DataFrame:
    """Numbers of six decimals, with every fifth column text and a binary target."""
    rng = np.random.default_rng(0)
    features = {
        f"x{j}": rng.choice(LEVELS, rows) if j % 5 == 4 else rng.normal(size=rows).round(6)
        for j in range(columns)
    }
    return pd.DataFrame(features | {"y": rng.integers(0, 2, rows)})


def write_files(table: pd.DataFrame, folder: Path) -> Iterator[tuple[Path, Callable]]:
    """Each file, and how pandas reads it. pandas has no ARFF, so there it reads the CSV."""
    cells = table.to_csv(index=False, lineterminator="\n")
    body = cells.partition("\n")[2]
    kinds = ["numeric" if d.kind in "if" else f"{{{','.join(LEVELS)}}}" for d in table.dtypes]
    attributes = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(table, kinds, strict=True))
    header = f"@relation table\n{attributes}@data\n"
    read_csv = partial(pd.read_csv, folder / "table.csv")
    for name, text in {
        "table.csv": cells,
        "dense.arff": header + body,
        "sparse.arff": header + "".join(map(sparse_row, body.splitlines())),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
        yield folder / name, read_csv
    path = folder / "table.tsv.gz"
    path.write_bytes(gzip.compress(cells.replace(",", "\t").encode(), compresslevel=1))
    yield path, partial(pd.read_csv, path, sep="\t")
    table.to_parquet(path := folder / "table.parquet")
    yield path, partial(pd.read_parquet, path)
    table.head(len(table) // XLSX_SHARE).to_excel(path := folder / "table.xlsx", index=False)
    yield path, partial(pd.read_excel, path, engine="openpyxl")


def sparse_row(line: str) -> str:
    """Every tenth cell of a row, which includes the target's."""
    cells = line.split(",")
    return "{" + ",".join(f"{j} {cells[j]}" for j in range(len(cells))[::-10][::-1]) + "}\n"


def seconds(work: Callable) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def checks(dataset: Dataset) -> dict[str, float]:
    def audited() -> None:
        with suppress(InputError):  # a refusal takes as long
            audit(dataset)

    return {
        "audit": seconds(audited),
        "twins": seconds(lambda: twins([dataset])),
        "fingerprint": seconds(lambda: dataset.fingerprint),
    }


def time_generated(shapes: list[tuple[int, int]]) -> None:
    for rows, columns in shapes:
        table = make_table(rows, columns)
        print(f"\n{rows:,} × {columns:,}\n{'CPU seconds':<16}{'ours':>8}{'pandas':>8}{'ratio':>8}")
        with TemporaryDirectory() as folder:
            for path, read in write_files(table, Path(folder)):
                ours, theirs = seconds(partial(Dataset.from_file, path, "y")), seconds(read)
                print(f"{path.name:<16}{ours:>8.3f}{theirs:>8.3f}{ours / theirs:>8.1f}")
        for name, took in checks(Dataset.from_frame(table, "y")).items():
            print(f"{name:<16}{took:>8.3f}")


def time_folder(folder: str) -> None:
    times = {}
    for name, load in file_sources(folder).items():
        dataset = load()
        reread = partial(dataset.source.load, dataset.source.path)
        times[name] = {"read": seconds(reread), **checks(dataset)}
    print(pd.DataFrame(times).T.round(3).rename_axis(columns="CPU seconds").to_string())


if __name__ == "__main__":
    warm_up()
    match sys.argv[1:]:
        case [folder]:
            time_folder(folder)
        case [rows, columns]:
            time_generated([(int(rows), int(columns))])
        case _:
            time_generated(SHAPES)
