"""Excel workbooks."""

import re
from dataclasses import replace
from typing import BinaryIO
from zipfile import ZipFile

import fastexcel
import numpy as np
import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import BLOCK_VALUES, blocks
from fisherlens.core.wording import listed
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.grid.builder import GridBuilder
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.header import HEAD_ROWS, Row, find_layout, is_number
from fisherlens.tables.names import Names
from fisherlens.tables.options import Limits, ReadOptions

_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""")
_BYTES_A_CELL = 32  # in the parser
_CHUNK = 2**19


def read_workbook(file: BinaryIO, archive: ZipFile, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("workbook"):
        for name in archive.namelist():
            limits.check_bytes(_span(archive, name) * _BYTES_A_CELL)
        file.seek(0)
        sheet = _choose(fastexcel.read_excel(file.read()), options)
    head = _head(sheet)
    layout = find_layout(head, list(range(1, len(head) + 1)), options)
    body = sheet[layout.start :]
    builder = GridBuilder(layout.header, body.width, body.height, options, limits)
    texts = dict(enumerate(body))
    for block in blocks(*body.shape):
        lines = np.arange(block.start, block.stop) + layout.start + 1
        builder.add_columns({j: column[block] for j, column in texts.items()}, lines)
    return replace(builder.build(), warnings=layout.warnings, header_line=layout.header_line)


def _span(archive: ZipFile, name: str) -> int:
    """The cells in the rectangle that a sheet reaches over.

    The parser allocates them all, and aborts the process if it cannot, so that one stray cell in
    a far corner would be fatal. The size that a sheet declares cannot be trusted.
    """
    rows = 0
    columns = 0
    tail = b""
    with archive.open(name) as part:
        while chunk := part.read(_CHUNK):
            text = tail + chunk
            tail = chunk[-64:]
            rows = max(rows, max(map(int, set(_ROW.findall(text))), default=0))
            columns = max(columns, max(map(_position, set(_COLUMN.findall(text))), default=0))
    return rows * columns


def _position(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))


def _choose(book: fastexcel.ExcelReader, options: ReadOptions) -> pl.DataFrame:
    names = book.sheet_names
    if options.sheet:
        index = Names(names, "sheet").one("sheet", options.sheet)
        return _with_full_precision(book, index, _load(book, index).to_polars())
    loaded = (_load(book, index) for index in range(len(names)))
    shown = {j: sheet.to_polars() for j, sheet in enumerate(loaded) if sheet.visible == "visible"}
    tables = [index for index, sheet in shown.items() if _holds_table(sheet)]
    if len(tables) > 1:
        raise InvalidInput(
            "ambiguous_sheet",
            f"Several sheets hold tables: {listed(names[j] for j in tables)}. Set `sheet` to one.",
        )
    index = tables[0] if tables else max(shown, key=lambda index: shown[index].height)
    return _with_full_precision(book, index, shown[index])


def _load(
    book: fastexcel.ExcelReader, index: int, kind: fastexcel.DType = "string"
) -> fastexcel.ExcelSheet:
    return book.load_sheet(index, header_row=None, skip_rows=0, dtypes=kind)


def _head(sheet: pl.DataFrame) -> list[Row]:
    count = min(HEAD_ROWS, max(8, BLOCK_VALUES // max(1, sheet.width)))
    return [[cell or "" for cell in row] for row in sheet.head(count).rows()]


def _holds_table(sheet: pl.DataFrame) -> bool:
    numeric = sum(any(map(is_number, row)) and sum(map(bool, row)) > 1 for row in _head(sheet))
    return numeric > 2


def _with_full_precision(
    book: fastexcel.ExcelReader, index: int, texts: pl.DataFrame
) -> pl.DataFrame:
    """As text, the parser rounds numbers to nine decimals; as numbers, it loses the words."""
    numbers = _load(book, index, "float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        parsed = text.cast(pl.Float64, strict=False)
        if parsed.null_count() > number.null_count():  # Excel shows and exports TRUE, not true
            text = text.str.to_uppercase().zip_with(number.is_in([0.0, 1.0]).fill_null(False), text)
        rounded = (parsed != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
