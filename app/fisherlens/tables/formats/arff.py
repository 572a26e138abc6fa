"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, chain
from typing import TextIO

import numpy as np
import polars as pl

from fisherlens.core.data.names import tidy
from fisherlens.core.numerics.arrays import BLOCK_VALUES
from fisherlens.tables.formats.failures import refusing_damaged, require
from fisherlens.tables.grid.builder import GridBuilder
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*)*+@relation\s", re.IGNORECASE)

_KIND = "ARFF file"
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(\{.*\})?""", re.IGNORECASE
)


def read_arff(text: TextIO, options: ReadOptions, limits: Limits) -> Grid:
    require("sklearn", _KIND)
    # scipy's reader knows neither strings nor sparse rows, and takes its quotes from the first row.
    from sklearn.externals import _arff

    names: list[str] = []
    with refusing_damaged(_KIND):
        parsed = _arff.load(chain(_plain_header(text, names), text), return_type=_arff.DENSE_GEN)
        width = len(names)
        builder = GridBuilder(names, width, 0, options, limits)
        builder.reader.mark = "point"
        height = 0
        size = 0
        for rows in batched(parsed["data"], max(1, BLOCK_VALUES // width), strict=False):
            cells = [cell or "" for row in rows for cell in row]
            size += 8 * len(cells) + sum(map(len, cells))  # sparse rows are shorter in the file
            limits.check_bytes(size)
            builder.add_rows(pl.Series(cells), np.arange(height, height + len(rows)) + 1)
            height += len(rows)
    nominal = (j for j, (_, kind) in enumerate(parsed["attributes"]) if isinstance(kind, list))
    return replace(builder.build(), nominal=frozenset(nominal))


def _plain_header(text: TextIO, names: list[str]) -> Iterator[str]:
    """The header in the form that the parser knows, while the columns' names go into `names`.

    What is not nominal is declared a string, so that numbers and dates are read as in any text.
    """
    for line in text:
        keyword = line.strip().lower()
        if found := _ATTRIBUTE.match(line):
            names.append(tidy(found[1].strip("'\"")))
            yield f"@attribute a{len(names)} {found[2] or 'string'}"
        elif keyword.startswith("@relation"):
            yield "@relation table"
        else:
            yield line.strip()
        if keyword.startswith("@data"):
            return
