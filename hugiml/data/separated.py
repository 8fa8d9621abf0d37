"""The lines of a CSV or TSV file as cells: by Arrow while they are regular, and then one by one."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from hugiml.data import blocks, grid, limits
from hugiml.errors import InputError


class Rows:
    """Iterating and `regular_blocks` each go on where the other stopped."""

    def __init__(self, lines: Iterator[str], separator: str) -> None:
        self._lines, self._separator = lines, separator
        self._done = 0  # lines

    def __iter__(self) -> Iterator[grid.Row]:
        # Strict, or a stray quote would swallow the rows after it.
        reader = csv.reader(
            self._lines, delimiter=self._separator, skipinitialspace=True, strict=True
        )
        before = self._done
        try:
            for cells in reader:
                line, self._done = self._done + 1, before + reader.line_num
                yield line, cells
        except csv.Error as error:
            raise InputError(
                f"line {self._done + 1} has a stray quote or too long a cell ({error})"
            ) from None

    def regular_blocks(self, width: int) -> Iterator[pa.Table]:
        kinds, count = [pa.large_string()] * width, 0
        while lines := list(islice(self._lines, blocks.CELLS // width)):
            table = blocks.parse(lines, kinds, self._separator) if self._regular(lines) else None
            if table is None:
                self._lines = chain(lines, self._lines)
                return
            self._done, count = self._done + len(lines), count + len(table)
            limits.check_shape(count, width)
            yield table

    def _regular(self, lines: list[str]) -> bool:
        """Arrow lets stray quotes, rows of empty cells and overlong cells pass; we do not."""
        cell, longest = rf'(?:"(?:[^"]|"")*"|[^"{self._separator}]*)', csv.field_size_limit()
        patterns = rf"^{cell}(?:[{self._separator}]{cell})*\n?$", r"[\pL\pN]|^\n"
        packed = pa.array(lines, pa.large_string())
        long_cells = (line.split(self._separator) for line in lines if len(line) > longest)
        return all(len(cell) <= longest for cells in long_cells for cell in cells) and all(
            pc.all(pc.match_substring_regex(packed, pattern)).as_py() for pattern in patterns
        )
