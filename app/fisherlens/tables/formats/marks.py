"""The decimal mark of a text file in which cells such as `1.500` can be read either way."""

import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import quoted
from fisherlens.tables.grid.cells import doubtful_point, likely_mark
from fisherlens.tables.options import Mark

_THOUSANDS = {"point": ",", "comma": "."}
# Files with these delimiters mostly have the other mark.
_UNUSUAL_DELIMITER = {"point": ";", "comma": ","}


def check_points(cells: pl.Series, lines: Integers, width: int) -> None:
    """Where cells are separated by semicolons, a point often separates thousands."""
    if (cell := doubtful_point(cells, width)) is not None:
        raise InvalidInput(
            "ambiguous_number",
            f"The point of {_placed(cells, cell, lines, width)} may separate thousands, as the "
            "column holds whole numbers too. "
            "Set `decimal=comma` if it does, or else `decimal=point`.",
        )


def mark_of_new_rows(
    cells: pl.Series, lines: Integers, width: int, delimiter: str, usual: Mark
) -> Mark | None:
    """The mark that the cells show, or else that of the job's table; None while it is all one."""
    if cells.dtype != pl.String:
        return None
    pattern = r"^[^\w.,]*[1-9]\d{0,2}[%s]\d{3}[^\w.,]*$"
    if not cells.str.contains(pattern % ("," if usual == "point" else ".,")).any():
        return None
    if shown := likely_mark(cells):
        return shown
    thousands = cells.str.contains(pattern % _THOUSANDS[usual]).arg_true()
    if len(thousands) and width > 1 and delimiter == _UNUSUAL_DELIMITER[usual]:
        raise InvalidInput(
            "ambiguous_number",
            f"{_placed(cells, thousands[0], lines, width)} is in thousands by the decimal {usual} "
            "of the job's table, but this file's delimiter suggests a fraction. "
            "Set `decimal` to `point` or `comma`.",
        )
    return usual


def _placed(cells: pl.Series, cell: int, lines: Integers, width: int) -> str:
    return f"{quoted(cells[cell])} in row {lines[cell // width]}, column {cell % width + 1}"
