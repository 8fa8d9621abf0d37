"""Arrow's CSV reader, which is far quicker than reading by rows but explains nothing."""

import pyarrow as pa
from pyarrow import csv

CELLS = 2_000_000  # in a block


def parse(
    lines: list[str],
    kinds: list[pa.DataType],
    separator: str,
    quote: str = '"',
    missing: tuple[str, ...] = (),
) -> pa.Table | None:
    """The lines as columns of these kinds, or None if they do not fit."""
    data, names = "".join(lines).encode(), [str(j) for j in range(len(kinds))]
    try:
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=separator, quote_char=quote),
            csv.ConvertOptions(
                column_types=dict(zip(names, kinds, strict=True)),
                null_values=missing,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
