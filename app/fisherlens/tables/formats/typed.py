"""A block of clean text, parsed by columns whose types are known from the rows before it."""

from collections.abc import Collection

import numpy as np
import polars as pl


def typed_block(
    text: str, delimiter: str, quote: str, width: int, textual: Collection[int]
) -> pl.DataFrame | None:
    """None if any line is other than a whole row, or a column of numbers holds anything else."""
    quoted = quote in text
    if delimiter == " " or (quoted and (f"{delimiter} {quote}" in text or text.count(quote) % 2)):
        return None
    data = text.encode()
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            schema={str(j): pl.String if j in textual else pl.Float64 for j in range(width)},
            separator=delimiter,
            quote_char=quote if quoted else None,
        )
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        return None
    # polars refuses a long row, but fills a short one with nulls.
    whole = not frame.to_series(width - 1).null_count()
    lines = np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    return frame if whole and frame.height == lines else None
