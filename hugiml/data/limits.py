"""The largest tables accepted, so that a wrong file is refused before it fills the memory."""

from hugiml.errors import InputError

MAX_BYTES = 2 * 10**9
MAX_CELLS = 200_000_000
MAX_COLUMNS = 100_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the table is over the limit of {MAX_BYTES / 1e9:g} GB; use a sample")


def check_shape(rows: int, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * width > MAX_CELLS:
        raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells; use a sample")
