"""Columns to CSV."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from operator import length_hint
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-][0-9]+(\.[0-9]+)?$"  # labels such as -1 are harmless, and stay as they are
_BLOCK_BYTES = 2**23  # each column has a cost in each block, and polars lets other threads run
_ITEM_BYTES = 64  # an item of a list takes as long to write as eight numbers of an array

type Column = Sequence[Any] | NDArray[Any]


def csv_pieces(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """UTF-8 CSV whose numbers read back exactly. NaN and None are empty cells."""
    header = io.StringIO()
    csv.writer(header).writerow(_as_text(list(columns)))
    yield header.getvalue().removesuffix("\r\n").encode() + b"\n"
    # A row of one empty cell would be a blank line, which readers skip.
    empty = '""' if len(columns) == 1 else ""
    for block in row_blocks(list(columns.values()), _BLOCK_BYTES):
        parts = {str(j): _column(values[block]) for j, values in enumerate(columns.values())}
        file = io.BytesIO()
        pl.DataFrame(parts).write_csv(file, include_header=False, null_value=empty)
        yield file.getvalue()


def row_blocks(columns: Sequence[Column], size: int) -> Iterator[slice]:
    """Cuts the rows into blocks of at most about `size` bytes, however long their texts are."""
    lists = [column for column in columns if not isinstance(column, np.ndarray)]
    row_bytes = sum(column[:1].nbytes for column in columns if isinstance(column, np.ndarray))
    row_bytes += _ITEM_BYTES * len(lists)
    for block in _cut(slice(0, len(columns[0])), size // max(row_bytes, 1)):
        text_bytes = sum(_longest(column[block]) for column in lists)
        yield from _cut(block, size // max(text_bytes, 1))


def _cut(whole: slice, rows: int) -> Iterator[slice]:
    step = max(rows, 1)
    for start in range(whole.start, whole.stop, step):
        yield slice(start, min(start + step, whole.stop))


def _longest(items: Sequence[Any]) -> int:
    """0 unless they are texts."""
    return max(map(length_hint, filter(None, items)), default=0)


def _column(values: Column) -> pl.Series:
    if not isinstance(values, np.ndarray):
        return _as_text(values)
    if values.dtype.kind in "OU":
        return _as_text(values.tolist())
    return pl.Series(values, nan_to_null=True)


def _as_text(values: Sequence[str | None]) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    texts = pl.Series(values, dtype=pl.String)
    formulas = texts.str.contains(_FORMULA) & ~texts.str.contains(_SIGNED_NUMBER)
    return ("'" + texts).zip_with(formulas, texts) if formulas.any() else texts
