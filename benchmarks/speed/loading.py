"""Time the loading and auditing of a generated table in each format.

python benchmarks/speed/loading.py [ROWS [COLUMNS]]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from hugiml.data import Dataset
from hugiml.data.audit import audit

LEVELS = ["north", "south", "east", "west"]
XLSX_CELLS = 100_000  # a larger workbook takes minutes just to write


def make_table(rows: int, columns: int) -> pd.DataFrame:
    """Numbers of six decimals, with every fifth column text and a binary target."""
    rng = np.random.default_rng(0)
    features = {
        f"x{j}": rng.choice(LEVELS, rows) if j % 5 == 4 else rng.normal(size=rows).round(6)
        for j in range(columns)
    }
    return pd.DataFrame(features | {"y": rng.integers(0, 2, rows)})


def write_files(table: pd.DataFrame, folder: Path) -> list[Path]:
    cells = table.to_csv(index=False, lineterminator="\n")
    kinds = ["numeric" if dtype.kind in "if" else "string" for dtype in table.dtypes]
    header = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(table, kinds, strict=True))
    texts = {
        "plain.csv": cells,
        "decimal-comma.csv": cells.translate(str.maketrans(",.", ";,")),
        "plain.arff": f"@relation table\n{header}@data\n" + cells.partition("\n")[2],
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    table.to_parquet(folder / "plain.parquet")
    table.head(XLSX_CELLS // table.shape[1]).to_excel(folder / "plain.xlsx", index=False)
    return sorted(folder.iterdir())


def main(rows: int = 100_000, columns: int = 20) -> None:
    print(f"{'file':<20}{'rows':>10}{'load, CPU s':>14}{'audit, CPU s':>14}")
    with TemporaryDirectory() as folder:
        for path in write_files(make_table(rows, columns), Path(folder)):
            start = time.process_time()
            dataset = Dataset.from_file(path, "y")
            loaded = time.process_time()
            audit(dataset)
            seconds = f"{loaded - start:>14.2f}{time.process_time() - loaded:>14.2f}"
            print(f"{path.name:<20}{len(dataset.y):>10,}{seconds}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
