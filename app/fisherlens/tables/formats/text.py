"""Delimited text."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from typing import NamedTuple, NoReturn, TextIO

import clevercsv
import numpy as np
import polars as pl

from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.tables.formats.marks import check_points, mark_of_new_rows
from fisherlens.tables.formats.typed import typed_block
from fisherlens.tables.grid.builder import GridBuilder
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.header import COMMENT_MARKS, HEAD_ROWS, Row, find_layout, is_number
from fisherlens.tables.layout.rows import RowShaper
from fisherlens.tables.options import Limits, ReadOptions

_BLOCK = 2**20  # characters
_TYPED_BLOCK = 2**23
_MOST_TYPED_COLUMNS = 1000  # each column has a cost in each block
_LONGEST_LINE = 2**25
_HEAD = 2**16  # characters parsed to find the header, unless the lines are very long
_FEWEST_HEAD_LINES = 8
_LONGEST_PREAMBLE = 20_000  # lines of comment
_DIALECT_SAMPLE = 1000
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_ONE_QUOTED_CELL = re.compile(r'"((?:[^"]++|"")*+)"[,;]*')
_PADDING = re.compile(r"(?<=[,;|]) +(?=[-+.\d\"'])|(?<= ) +")
_DETECTING = threading.Lock()  # clevercsv changes a global setting while it works


class _Dialect(NamedTuple):
    delimiter: str
    quote: str


def read_text(text: TextIO, size: int, options: ReadOptions, limits: Limits) -> Grid:
    return _Text(text, options, limits).read(size)


def _check_not_quoted_whole(lines: list[str]) -> None:
    """A spreadsheet saves a CSV so if it opened it with another delimiter, into one column."""
    cells = []
    for line in filter(str.strip, lines):
        found = _ONE_QUOTED_CELL.fullmatch(line)
        if not found or readings(found[1]):  # "1,5" is a number
            return
        cells.append(found[1])
    with_numbers = (any(map(is_number, re.split("[,;\t]", cell))) for cell in cells)
    if any(with_numbers):
        raise InvalidInput(
            "quoted_lines",
            "Each line of the file is one quoted cell. Split it into columns, as with a "
            "spreadsheet's Text to Columns, and save it again.",
        )


def _detect_dialect(lines: list[str], options: ReadOptions) -> _Dialect:
    sample = _dialect_sample(lines)
    choices = [_DELIMITERS[options.delimiter]] if options.delimiter else list(_DELIMITERS.values())
    with _DETECTING:
        found = clevercsv.Detector().detect(sample, delimiters=choices)
    if found is None and not options.delimiter:
        detail = "It is not clear what separates the cells of this file. Set `delimiter`."
        raise InvalidInput("ambiguous_delimiter", detail)
    delimiter = choices[0] if options.delimiter or not found else found.delimiter or choices[0]
    return _Dialect(delimiter, "'" if found and found.quotechar == "'" else '"')


def _dialect_sample(lines: list[str]) -> str:
    """A few lines from the middle of the head, clear of titles and footnotes, and unpadded."""
    lines = [line.replace("\0", "").strip(" ") for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    count = max(1, min(8, _DIALECT_SAMPLE // max(map(len, lines), default=1)))
    start = max(0, len(lines) - count + 1) // 2
    return "\n".join(_PADDING.sub("", line[:_DIALECT_SAMPLE]) for line in lines[start:][:count])


class _Text:
    def __init__(self, text: TextIO, options: ReadOptions, limits: Limits) -> None:
        self._text = text
        self._options = options
        self._limits = limits
        self._lines_read = 0
        self._open_ended = False
        self._all_numbers = False  # so far, in which case the cells need not be made as text
        self._clean = True
        self._pending = self._next_block()
        if self._pending:
            self._pending[0] = self._pending[0].lstrip("\ufeff")
        self._head = _head_length(self._pending)
        _check_not_quoted_whole(self._pending[: self._head])
        self._dialect = _detect_dialect(self._pending[: self._head], options)

    def read(self, size: int) -> Grid:
        block = self._pending
        expected = len(block) * (size // _BLOCK * 2 + 1)
        self._pending = block[self._head :]
        self._limits.check_columns(max(map(self._most_cells, block[: self._head]), default=0))
        head = list(self._parse(block[: self._head]))
        layout = find_layout([row for _, row in head], [line for line, _ in head], self._options)
        expected = min(expected, size // layout.width + 1)
        builder = GridBuilder(layout.header, layout.width, expected, self._options, self._limits)
        shaper = RowShaper(
            layout,
            self._limits,
            aligned_by_tabs=self._dialect.delimiter == "\t",
            keep_all=self._options.keeps_every_row,
        )
        blocks = self._blocks(head[layout.start :], shaper, layout.width)
        reader = builder.reader
        delimiter = self._dialect.delimiter
        usual = self._options.hints.decimal
        for count, (cells, lines) in enumerate(blocks):
            if usual and not reader.mark:
                reader.mark = mark_of_new_rows(cells, lines, layout.width, delimiter, usual)
            if count == 0 and delimiter == ";" and not reader.mark:
                check_points(cells, lines, layout.width)
            builder.add_rows(cells, lines)
            self._all_numbers = builder.needs_no_text
            self._add_clean_blocks(builder, layout.width)
        return replace(
            layout.declared.on(builder.build()),
            warnings=shaper.warnings(),
            header_line=layout.header_line,
            open_ended=self._open_ended,
            decimal=reader.mark,
        )

    def _add_clean_blocks(self, builder: GridBuilder, width: int) -> None:
        """Go on by columns, which is quicker, for as long as the table is as it began."""
        if self._pending or not self._clean or width > _MOST_TYPED_COLUMNS:
            return
        self._clean = False  # a table with one irregular block is likely to have more
        textual = builder.textual_columns()
        if textual is None:
            return
        while text := self._text.read(_TYPED_BLOCK) + self._next_line():
            frame = typed_block(text, *self._dialect, width, textual)
            if frame is None:
                self._pending = self._as_lines(text)
                return
            builder.add_frame(frame, textual, np.arange(frame.height) + self._lines_read + 1)
            self._lines_read += frame.height
            self._open_ended = not text.endswith("\n")

    def _blocks(
        self, head: list[tuple[int, Row]], shaper: RowShaper, width: int
    ) -> Iterator[tuple[pl.Series, np.ndarray]]:
        # The head goes with the first block, so that both decide on the decimal mark.
        first: tuple[pl.Series, np.ndarray] | None = shaper.cells(head)
        while block := self._pending or self._next_block():
            self._pending = []
            cells, lines = self._split_regular(block, width) or shaper.cells(self._parse(block))
            if first:
                cells = first[0].append(cells)
                lines = np.concatenate([first[1], lines])
                first = None
            yield cells, lines
        if first:
            yield first

    def _most_cells(self, line: str) -> int:
        delimiter = self._dialect.delimiter
        return len(line.split()) if delimiter == " " else line.count(delimiter)

    def _next_block(self) -> list[str]:
        text = self._text.read(_BLOCK) + self._next_line()
        return self._as_lines(text) if text else []

    def _as_lines(self, text: str) -> list[str]:
        lines = text.split("\n")
        while len(lines) <= _FEWEST_HEAD_LINES and not lines[-1] and (line := self._next_line()):
            lines[-1:] = line.split("\n")
        self._open_ended = bool(lines[-1])
        return lines if lines[-1] else lines[:-1]

    def _next_line(self) -> str:
        line = self._text.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            detail = f"A line is longer than {_LONGEST_LINE:,} characters. Remove some columns."
            raise TooLarge("too_many_columns", detail)
        return line

    def _split_regular(self, block: list[str], width: int) -> tuple[pl.Series, np.ndarray] | None:
        """Split a block whose lines all have the right number of cells, at polars' speed.

        Its cells are read as the lines of one column. That is as fast for 50,000 columns as for
        five, and leaves the numbers in the order that X has.
        """
        delimiter, quote = self._dialect
        lines = _single_spaced(block) if delimiter == " " else block
        if width == 1 or set(map(str.count, lines, repeat(delimiter))) != {width - 1}:
            return None
        text = delimiter.join([*lines, ""])
        if quote in text and (f"{delimiter} {quote}" in text or text.count(quote) % 2):
            return None
        data = text.encode()
        cells = self._as_column(data, pl.Float64) if self._all_numbers else None
        if cells is None:
            cells = self._as_column(data, pl.String)
        if cells is None or len(cells) != len(lines) * width:
            return None
        self._lines_read += len(lines)
        return cells, np.arange(self._lines_read - len(lines), self._lines_read) + 1

    def _as_column(self, data: bytes, kind: type[pl.DataType]) -> pl.Series | None:
        delimiter, quote = self._dialect
        try:
            return pl.read_csv(
                data,
                has_header=False,
                schema={"": kind},
                separator="\n",
                eol_char=delimiter,
                quote_char=quote,
            ).to_series()
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            return None

    def _parse(self, block: list[str]) -> Iterator[tuple[int, Row]]:
        """Numbered rows. The last may run on past the block, if a quoted cell holds line ends."""
        delimiter, quote = self._dialect
        lines: Iterable[str] = chain(block, self._lines_beyond())
        if delimiter == " ":
            lines = map(" ".join, map(str.split, lines))
        ended = (line + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        before = self._lines_read
        while reader.line_num < len(block):
            line = before + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error:
                _refuse_quote(line)
            self._lines_read = before + reader.line_num
            if self._lines_read == line:
                yield line, row
            else:
                yield from enumerate(_rows_between_quotes(row, delimiter), line)

    def _lines_beyond(self) -> Iterator[str]:
        while self._pending:
            yield self._pending.pop(0)
        while line := self._next_line():
            yield line.removesuffix("\n")
        raise csv.Error


def _rows_between_quotes(row: Row, delimiter: str) -> list[Row]:
    """A cell of several lines that are each a whole row with numbers is two stray quotes."""
    rows = [line.split(delimiter) for line in delimiter.join(row).split("\n")]
    whole = (len(each) == len(row) and any(map(is_number, each)) for each in rows if any(each))
    return rows if len(row) > 1 and all(whole) else [row]


def _single_spaced(lines: list[str]) -> list[str]:
    """Where spaces are the delimiter, any run of blanks counts as one."""
    text = " ".join(["", *lines, ""])
    return list(map(" ".join, map(str.split, lines))) if "  " in text or "\t" in text else lines


def _head_length(lines: list[str]) -> int:
    first = enumerate(lines[:_LONGEST_PREAMBLE])
    start = next((i for i, line in first if line.strip() and not line.startswith(COMMENT_MARKS)), 0)
    lengths = np.cumsum([len(line) for line in lines[start : start + HEAD_ROWS]])
    return start + int(np.searchsorted(lengths, _HEAD)) + _FEWEST_HEAD_LINES


def _refuse_quote(line: int) -> NoReturn:
    raise InvalidInput(
        "unclosed_quote",
        f"Row {line} has a quote that is never closed, or a cell of over "
        f"{csv.field_size_limit():,} characters. Mend it, or check whether the file was cut short.",
    ) from None
