"""Which rows under the header are data, and whether they have the right number of cells."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Integers, blocks
from fisherlens.core.wording import counted, numbered
from fisherlens.tables.grid.grid import Grid, Words
from fisherlens.tables.layout.header import COMMENT_MARKS, Layout, Row, is_number, reach
from fisherlens.tables.options import Limits

_LONGEST_FOOTER = 12
_ADDED_CELL_BYTES = 64  # on its way through a list, a series and the grid
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(median|min(imum)?|max(imum)?|n|count|var(iance)?|cv|sem?|s\.?d|st(d|andard)?[. ]*"
    r"(dev(iation)?|err(or)?)?)[.:]?",
    re.IGNORECASE,
)


class RowShaper:
    """Gives every row the width of the table, or skips it, or refuses it."""

    def __init__(
        self, layout: Layout, limits: Limits, *, aligned_by_tabs: bool, keep_all: bool
    ) -> None:
        """With `keep_all`, as for new rows, only blank lines are skipped."""
        self._layout = layout
        self._limits = limits
        self._added_cells = 0
        self._aligned_by_tabs = aligned_by_tabs
        self._keep_all = keep_all
        self._skipped: list[int] = []
        self._blank_line: int | None = None  # in a table of one column, where it may be a gap

    def cells(self, rows: Iterable[tuple[int, Row]]) -> tuple[pl.Series, Integers]:
        """The cells of numbered rows, one after another, and the numbers of the rows kept."""
        cells = []
        lines = []
        for line, row in rows:
            if len(row) != self._layout.width:
                row = self._reshaped(line, row)
            if row:
                self._check_no_blank_line()
                cells += row
                lines.append(line)
        return pl.Series(cells, dtype=pl.String), np.array(lines, np.intp)

    def warnings(self) -> list[str]:
        return self._layout.warnings + _skipped(self._skipped)

    def _check_no_blank_line(self) -> None:
        if self._blank_line:
            detail = (
                f"Row {self._blank_line} is blank, which in a table of one column may be a gap. "
                "Write NA there if it is, or else delete the line."
            )
            raise InvalidInput("ragged_row", detail)

    def _padded(self, row: Row) -> Row:
        """The added cells are not in the file, so its size does not bound them."""
        lacking = self._layout.width - len(row)
        self._added_cells += lacking
        remedy = "Its short rows count as whole ones: remove the empty columns."
        self._limits.check_bytes(self._added_cells * _ADDED_CELL_BYTES, remedy)
        return row + [""] * lacking

    def _reshaped(self, line: int, row: Row) -> Row:
        width = self._layout.width
        needed = self._layout.needed
        filled = [cell for cell in row if cell.strip()]
        if not filled:
            if self._keep_all and width == 1 and not row:
                self._blank_line = self._blank_line or line
            return self._padded([]) if self._keep_all and len(row) > 1 else []
        if _is_remark(filled) and not self._keep_all:
            self._skipped.append(line)
            return []
        if self._aligned_by_tabs and reach(row) > needed == len(filled):
            row = filled
        if len(row) >= needed and reach(row) <= width:
            return self._padded(row[:width])
        if len(row) < needed:
            fault = (
                f"ends at column {len(row)}. Complete the row, or check whether the file was cut"
            )
        else:
            fault = (
                f"runs on to column {reach(row)}. Put quotes round cells that hold the delimiter"
            )
        raise InvalidInput(
            "ragged_row",
            f"The table has {counted(needed, 'column')}, but row {line} {fault}; "
            "if the delimiter was misjudged, set `delimiter`.",
        )


def _is_remark(filled: Row) -> bool:
    """A comment, a sentence or a rule, and not what is left of a row that was cut short."""
    first = filled[0].strip()
    if first.startswith(COMMENT_MARKS) and not any(map(is_number, filled[1:])):
        return True
    alone = len(filled) == 1 and not any(map(is_number, first.split()[:2]))
    return alone and (" " in first or not any(map(str.isalnum, first)))


def _skipped(lines: list[int]) -> list[str]:
    if not lines:
        return []
    return [f"Skipped {counted(len(lines), 'row')} of remarks or totals: {numbered(lines)}."]


def data_rows(grid: Grid) -> Grid:
    """Drop the empty rows, remarks and totals of full width, as spreadsheets write them."""
    empty = np.zeros(grid.height, bool)
    if not (grid.number_counts == grid.height).any():
        for block in blocks(*grid.values.shape):
            empty[block] = np.isnan(grid.values[block]).all(axis=1)
    skipped = _remarks(grid, empty) if empty.any() else []
    kept = ~empty
    kept[grid.words.rows[~grid.words.harmless[grid.words.codes]]] = True
    kept[skipped] = False
    footer = _footer(grid, np.flatnonzero(kept)[-_LONGEST_FOOTER:].tolist())
    skipped += footer
    kept[footer] = False
    grid.warnings.extend(_skipped(grid.lines[skipped].tolist()))
    return grid if kept.all() else grid.keeping_rows(kept)


def _remarks(grid: Grid, numberless: NDArray[np.bool_]) -> list[int]:
    words = grid.words
    alone = numberless & (np.bincount(words.rows, minlength=grid.height) == 1)
    cells = np.flatnonzero(alone[words.rows] & ~words.harmless[words.codes])
    rows = words.rows[cells]
    columns = words.columns[cells]
    texts = words.texts(cells)
    remarks = np.array([text.startswith(COMMENT_MARKS) or ": " in text for text in texts], bool)
    phrases = np.array([" " in text for text in texts], bool)
    for column in np.unique(columns[phrases]).tolist():
        here = phrases & (columns == column)
        remarks[here] |= _out_of_place(grid, column)[rows[here]]
    return list(rows[remarks].tolist())


def _out_of_place(grid: Grid, column: int) -> NDArray[np.bool_]:
    """The rows in which a word would be neither an id nor a label."""
    if grid.number_counts[column] > grid.word_counts[column]:
        return np.ones(grid.height, bool)
    codes, names = grid.levels(column)
    once: NDArray[np.bool_] = np.bincount(codes + 1)[codes + 1] == 1
    return once & (2 * len(names) < grid.height)


def _footer(grid: Grid, last_rows: list[int]) -> list[int]:
    """Rows such as Mean and SD. A class may be called "average" too, but then it comes again."""
    words = grid.words
    rows = list[int]()
    has_total = False
    for row in reversed(last_rows):
        cells = np.flatnonzero(words.rows == row)
        text = "".join(words.texts(cells[~words.harmless[words.codes[cells]]][:1]))
        if row < 2 or not (_TOTAL.fullmatch(text) or _STATISTIC.fullmatch(text)):
            break
        if rows and _comes_again(words, text):
            break
        rows.insert(0, row)
        has_total |= bool(_TOTAL.fullmatch(text))
    return rows if has_total and (len(rows) > 1 or _is_total(grid, rows[0])) else []


def _comes_again(words: Words, text: str) -> bool:
    codes = [code for code, word in enumerate(words.vocabulary) if word == text]
    return len(np.unique(words.rows[np.isin(words.codes, codes)])) > 1


def _is_total(grid: Grid, row: int) -> bool:
    columns = np.flatnonzero(np.isfinite(grid.values[row]))[:8]
    above = grid.values[:row, columns]
    last = grid.values[row, columns]
    with np.errstate(all="ignore"):
        sums = np.nansum(above, axis=0)
        means = sums / np.isfinite(above).sum(axis=0)
        agree = np.isclose(last, sums, rtol=0.01) | np.isclose(last, means, rtol=0.01)
    return bool(2 * agree.sum() > len(columns))
