"""The sheet of a workbook that holds the table, as text.

A sheet is a frame of the columns that hold anything, each named by its position. One stray cell
in a far corner thus adds one column, and not thousands.
"""

import fastexcel
import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import BLOCK_VALUES
from fisherlens.core.wording import listed
from fisherlens.tables.layout.header import HEAD_ROWS, Row, is_number
from fisherlens.tables.names import Names


def read_sheet(data: bytes, wanted: str | None) -> pl.DataFrame:
    book = fastexcel.read_excel(data)
    names = book.sheet_names
    if wanted:
        index = Names(names, "sheet").one("sheet", wanted)
        return _with_full_precision(book, index, _filled(_load(book, index)))
    loaded = (_load(book, index) for index in range(len(names)))
    shown = {j: _filled(sheet) for j, sheet in enumerate(loaded) if sheet.visible == "visible"}
    tables = [index for index, sheet in shown.items() if _holds_table(sheet)]
    if len(tables) > 1:
        raise InvalidInput(
            "ambiguous_sheet",
            f"Several sheets hold tables: {listed(names[j] for j in tables)}. Set `sheet` to one.",
        )
    index = tables[0] if tables else max(shown, key=lambda index: shown[index].height)
    return _with_full_precision(book, index, shown[index])


def positions(sheet: pl.DataFrame) -> list[int]:
    return list(map(int, sheet.columns))


def full_width(sheet: pl.DataFrame) -> int:
    return max(positions(sheet), default=-1) + 1


def head_rows(sheet: pl.DataFrame) -> list[Row]:
    """With the empty columns back in their places."""
    width = full_width(sheet)
    count = min(HEAD_ROWS, max(8, BLOCK_VALUES // max(1, width)))
    rows = sheet.head(count).rows(named=True)
    return [[row.get(str(j)) or "" for j in range(width)] for row in rows]


def _load(book: fastexcel.ExcelReader, index: int) -> fastexcel.ExcelSheet:
    return book.load_sheet(index, header_row=None, skip_rows=0, dtypes="string")


def _filled(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    columns = enumerate(sheet.to_polars())
    return pl.DataFrame({str(j): cells for j, cells in columns if cells.null_count() < len(cells)})


def _holds_table(sheet: pl.DataFrame) -> bool:
    numeric = sum(any(map(is_number, row)) and sum(map(bool, row)) > 1 for row in head_rows(sheet))
    return numeric > 2


def _with_full_precision(
    book: fastexcel.ExcelReader, index: int, texts: pl.DataFrame
) -> pl.DataFrame:
    """As text, the parser rounds numbers to nine decimals; as numbers, it loses the words."""
    if texts.is_empty():
        return texts
    wanted = set(positions(texts))
    numbers = book.load_sheet(
        index,
        header_row=None,
        skip_rows=0,
        dtypes="float",
        use_columns=lambda column: column.index in wanted,
    )
    # End to end, since each operation has a cost for each column.
    text = pl.concat(texts.get_columns(), rechunk=True)
    number = pl.concat(numbers.to_polars().get_columns(), rechunk=True)
    parsed = text.cast(pl.Float64, strict=False)
    truths = parsed.is_null() & number.is_in([0.0, 1.0]).fill_null(False)
    if truths.any():  # Excel shows and exports TRUE, not true
        text = text.str.to_uppercase().zip_with(truths, text)
    exact = number.cast(pl.String).zip_with((parsed != number).fill_null(False), text)
    height = texts.height
    return pl.DataFrame(
        {name: exact.slice(j * height, height) for j, name in enumerate(texts.columns)}
    )
