"""Columns to CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-][0-9]+(\.[0-9]+)?$"  # labels such as -1 are harmless, and stay as they are


def write_csv(columns: Mapping[str, Sequence[str | None] | NDArray[Any]]) -> bytes:
    """UTF-8 CSV whose numbers read back exactly. NaN and None are empty cells."""
    header = io.StringIO()
    csv.writer(header).writerow(_as_text(list(columns)))
    file = io.BytesIO()
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    frame = pl.DataFrame({str(j): _column(values) for j, values in enumerate(columns.values())})
    # A row of one empty cell would be a blank line, which readers skip.
    frame.write_csv(file, include_header=False, null_value='""' if frame.width == 1 else "")
    return file.getvalue()


def _column(values: Sequence[str | None] | NDArray[Any]) -> pl.Series:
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
