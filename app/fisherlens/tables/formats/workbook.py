"""Workbooks: xlsx, xls and ods."""

from dataclasses import replace
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
import polars as pl

from fisherlens.core.numerics.arrays import blocks
from fisherlens.tables.formats.apart import parse_apart
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.sheets import full_width, head_rows, positions, read_sheet
from fisherlens.tables.formats.workbook_size import parsed_bytes
from fisherlens.tables.grid.builder import GridBuilder, id_columns
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.header import find_layout
from fisherlens.tables.options import Limits, ReadOptions

XLS_MAGIC = b"\xd0\xcf\x11\xe0"

# The parser holds the GIL, for about 0.1 s on so many bytes. Starting a process takes a second.
_IN_PROCESS_BYTES = 2**25
_REMEDY = (
    "A sheet counts up to its furthest cell, so delete any stray ones and unused sheets, "
    "or save the table as CSV."
)


def read_workbook(file: BinaryIO, archive: ZipFile, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("workbook"):
        size = parsed_bytes(archive)
        limits.check_bytes(size, _REMEDY)
        file.seek(0)
        if size <= _IN_PROCESS_BYTES:
            sheet = read_sheet(file.read(), options.sheet)
        else:
            sheet = parse_apart(read_sheet, "workbook", file, options.sheet, limits, size)
    return _sheet_grid(sheet, options, limits)


def read_other_workbook(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    """xls and ods, whose size in the parser is not known beforehand."""
    sheet = parse_apart(read_sheet, "workbook", file, options.sheet, limits)
    limits.check_bytes(8 * sheet.height * full_width(sheet), _REMEDY)
    return _sheet_grid(sheet, options, limits)


def _sheet_grid(sheet: pl.DataFrame, options: ReadOptions, limits: Limits) -> Grid:
    head = head_rows(sheet)
    layout = find_layout(head, list(range(1, len(head) + 1)), options)
    body = sheet[layout.start :]
    width = full_width(sheet)
    builder = GridBuilder(layout.header, width, body.height, options, limits)
    texts = dict(zip(positions(sheet), body, strict=True))
    for j in id_columns(layout.header) - texts.keys():  # the builder keeps their text, even none
        texts[j] = pl.repeat(None, body.height, dtype=pl.String, eager=True)
    empty = np.setdiff1d(np.arange(width), list(texts))
    for block in blocks(body.height, len(texts)):
        lines = np.arange(block.start, block.stop) + layout.start + 1
        cells = {j: texts[j].slice(block.start, len(lines)) for j in sorted(texts)}
        builder.add_columns(cells, lines)[:, empty] = np.nan
    grid = layout.declared.on(builder.build())
    return replace(grid, warnings=layout.warnings, header_line=layout.header_line)
