"""Read the table in an Excel workbook, with the types of its cells."""

from datetime import datetime, time
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from hugiml.data import grid, limits, text
from hugiml.data.reading import Reading
from hugiml.errors import InputError, unknown_name


def read(path: Path, target: str | None, reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """The cells under their names, and notes on the layout."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            name, cells = _sheet(book, target, reading.sheet)
            several = len(book.sheet_names) > 1
    except CalamineError as error:
        raise OSError(error) from None
    lines, head = _head(cells)
    first, names = grid.start(head, target, reading)
    body = pd.DataFrame(cells[lines[first] + bool(names) :], dtype=object)
    frame, notes = grid.table(body, names, lines[first] + 1 if first else 1, reading)
    if several:
        notes.append(f"Of the workbook's sheets, only {name!r} is read.")
    return frame, notes


def _sheet(book: CalamineWorkbook, target: str | None, asked: str | None) -> tuple[str, np.ndarray]:
    """The sheet that is asked for, or the first visible one that names the target."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    every = [sheet.name for sheet in sheets]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or every
    if asked is not None:
        if (found := text.find(asked, every)) is None:
            raise unknown_name("sheet", asked, every)
        names = [found]
    if not names:
        raise InputError("the file is empty")
    for name in [*names, names[0]]:
        cells = _cells(book.get_sheet_by_name(name, load_merged_cells=True))
        if len(names) == 1 or any(grid.could_head(row, target) for row in _head(cells)[1]):
            break
    return name, cells


def _cells(sheet: CalamineSheet) -> np.ndarray:
    """The cells from A1 on, shape (rows, columns). A merged cell holds for all that it covers."""
    limits.check_shape(sheet.total_height, sheet.total_width)
    rows = [list(map(_span_of_clock, row)) for row in sheet.to_python(skip_empty_area=False)]
    cells = np.array(rows or [[""]], object)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        covered = cells[top : bottom + 1, left : right + 1]
        is_title = covered.shape[1] >= max(sheet.width, 2)  # across the table, or a part of it
        if covered.size:
            covered[:] = "" if is_title else covered[0, 0]
    return cells


def _span_of_clock(cell: object) -> object:
    return datetime.combine(datetime.min, cell) - datetime.min if type(cell) is time else cell


def _head(cells: np.ndarray) -> tuple[list[int], list[list[str]]]:
    """The positions of the first filled rows, and their cells as text."""
    rows = enumerate([text.spelled(cell) for cell in row] for row in cells)
    head = dict(
        islice(((line, row) for line, row in rows if any(row)), grid.head_rows(cells.shape[1]))
    )
    return list(head), list(head.values())
