"""A file's cells, before anything is known of what its columns are for.

Numbers lie in one array that later becomes X where it stands. The few cells that hold words are
listed beside it, so a wide table costs no more than a tall one of the same size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fisherlens.core.data.inputs import numbered_features
from fisherlens.core.data.names import repeated_names, unique_names
from fisherlens.core.data.numbers import number_text
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.wording import quoted
from fisherlens.tables.grid.cells import factorised
from fisherlens.tables.names import Names
from fisherlens.tables.options import Mark

INDEX: Any = np.uint32  # at full size, the indices of a label would outweigh a short row
EXACT = 2**53  # beyond it, a float no longer tells whole numbers apart
_LONG_ROW = 1024  # values, beside which the cost of starting on a row is nothing


def span(values: Floats) -> tuple[float, float]:
    """The least and the greatest of 0 and the numbers, gaps aside."""
    return np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)


def outermost(columns: Sequence[int], edge: int = 100) -> Sequence[int]:
    """The columns that may be other than features. Amid thousands of genes, none is."""
    return columns if len(columns) <= 2 * edge else [*columns[:edge], *columns[-edge:]]


def _reduced(extreme: np.ufunc, values: Floats) -> Floats:
    """Down each column. Short rows are laid end to end first, as numpy is slow to start on each."""
    height, width = values.shape
    together = _LONG_ROW // max(width, 1)
    if 1 < together < height:
        even = height - height % together
        folded = extreme.reduce(values[:even].reshape(-1, together * width))
        values = np.concatenate([folded.reshape(together, width), values[even:]])
    reduced: Floats = extreme.reduce(values)
    return reduced


class Levels(NamedTuple):
    """A column as categories: numbers in their order, then words in theirs."""

    codes: Integers  # an index into `names`, or UNLABELLED for a gap
    names: list[str]

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        return dict(zip(self.names, counts.tolist(), strict=True))


def _no_cells() -> Integers:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Words:
    """The cells that hold words, in the order of the file."""

    rows: Integers = field(default_factory=_no_cells)
    columns: Integers = field(default_factory=_no_cells)
    codes: Integers = field(default_factory=_no_cells)
    vocabulary: Sequence[str] = ()  # may hold a word twice
    harmless: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))  # by code

    def in_column(self, column: int) -> Integers:
        order, starts = self._by_column
        return order[starts[column] : starts[column + 1]] if column < len(starts) - 1 else order[:0]

    def among(self, kept: NDArray[Any]) -> Words:
        return replace(
            self, rows=self.rows[kept], columns=self.columns[kept], codes=self.codes[kept]
        )

    def naming(self, names: dict[int, pl.Series]) -> Words:
        """With names for columns' numbers, which stay numbers in a feature, as `10%` does."""
        cells = [np.array([self.rows, self.columns, self.codes], INDEX)]
        vocabulary = list(self.vocabulary)
        for column, texts in names.items():
            rows = np.flatnonzero(texts.is_not_null())
            distinct, codes = factorised(texts.drop_nulls())
            cells.append(
                np.array([rows, np.full_like(rows, column), codes + len(vocabulary)], INDEX)
            )
            vocabulary += distinct
        rows, columns, codes = np.concatenate(cells, axis=1)
        added = np.ones(len(vocabulary) - len(self.vocabulary), bool)
        return Words(rows, columns, codes, vocabulary, np.concatenate([self.harmless, added]))

    def texts(self, cells: Integers) -> list[str]:
        return [self.vocabulary[code] for code in self.codes[cells].tolist()]

    @cached_property
    def _by_column(self) -> tuple[Integers, Integers]:
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.columns))])
        return np.argsort(self.columns, kind="stable").astype(INDEX), starts


@dataclass(frozen=True)
class Grid:
    header: list[str] | None
    values: Floats  # (rows, columns) in C order, NaN where a cell holds no number
    lines: Integers  # where each row is in the file, from 1
    words: Words = field(default_factory=Words)
    verbatim: dict[int, pl.Series] = field(default_factory=dict)  # columns that may be ids
    nominal: frozenset[int] = frozenset()  # columns that the file declares to be categories
    label: int | None = None  # the column that the file declares to hold the classes
    left_out: frozenset[int] = frozenset()  # columns that it declares to be no features
    caveat: str = ""  # for any refusal to end with, if the text may be garbled
    warnings: list[str] = field(default_factory=list)
    header_line: int | None = None  # if the header was told from the data by its looks
    is_array: bool = False  # a program's matrix: every column is meant as a feature
    transposed: bool = False
    open_ended: bool = False  # text with no line end after its last row
    decimal: Mark | None = None  # of text that has shown one

    @property
    def height(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def row_noun(self) -> str:
        """What a row is in the file."""
        return "column" if self.transposed else "row"

    @property
    def column_noun(self) -> str:
        return "row" if self.transposed else "column"

    @cached_property
    def names(self) -> list[str]:
        if self.is_array and not self.header:
            return list(numbered_features(self.width))
        return unique_names(self.header, self.width)

    @cached_property
    def repeated(self) -> set[str]:
        return repeated_names(self.header or ())

    @cached_property
    def lookup(self) -> Names:
        return Names(self.names, self.column_noun)

    @cached_property
    def number_counts(self) -> Integers:
        counts = np.full(self.width, self.height)
        for block in blocks(*self.values.shape):
            gaps = np.isnan(self.values[block])
            counts -= np.add.reduce(gaps.view(np.uint8), axis=0, dtype=np.uint32)
        return counts

    @cached_property
    def ends(self) -> Floats:
        """(2, width): each column's least and greatest number, or NaN if it has none.

        One quick pass, which spares most tables the search for infinities and codes.
        """
        ends = np.full((2, self.width), np.nan)
        for block in blocks(*self.values.shape):
            for found, extreme in zip(ends, (np.fmin, np.fmax), strict=True):
                extreme(found, _reduced(extreme, self.values[block]), out=found)
        return ends

    @property
    def span(self) -> tuple[float, float]:
        return span(self.ends)

    @cached_property
    def word_counts(self) -> Integers:
        """By column, the words that a column of numbers may not hold."""
        words = self.words
        return np.bincount(words.columns[~words.harmless[words.codes]], minlength=self.width)

    def named(self, columns: Sequence[int]) -> Sequence[int]:
        """The columns whose names are read for meaning."""
        return outermost(columns) if self.header else []

    def strays(self, column: int) -> Integers:
        """The words counted in `word_counts`, as indices into `words`."""
        cells = self.words.in_column(column)
        return cells[~self.words.harmless[self.words.codes[cells]]]

    def place(self, row: int, column: int) -> str:
        name = quoted(self.names[column]) if self.header else column + 1
        return f"{self.row_noun} {self.lines[row]}, {self.column_noun} {name}"

    def levels(self, column: int) -> Levels:
        cells = self.words.in_column(column)
        rows = self.words.rows[cells]
        numeric = ~np.isnan(self.values[:, column])
        numeric[rows] = False
        codes = np.full(self.height, UNLABELLED)
        values = self.values[:, column][numeric]
        numbers = np.unique(values)
        codes[numeric] = np.searchsorted(numbers, values)
        written = self.words.codes[cells]
        used = np.unique(written)
        texts = [self.words.vocabulary[code] for code in used.tolist()]
        index = {text: code for code, text in enumerate(sorted(set(texts)), len(numbers))}
        recoded = np.empty(len(self.words.vocabulary), np.intp)
        recoded[used] = [index[text] for text in texts]
        codes[rows] = recoded[written]
        return Levels(codes, [number_text(number) for number in numbers.tolist()] + list(index))

    def texts(self, column: int) -> list[str]:
        """A column as ids, which keep their leading zeros and all of their digits."""
        texts: list[str] = []
        if column in self.verbatim:
            written = self.verbatim[column].fill_null("").str.strip_chars()
            for block in blocks(self.height, 1):
                texts += written[block].to_list()
            return texts
        numbers = self.values[:, column]
        are_whole = (np.abs(numbers) < EXACT).all() and (np.floor(numbers) == numbers).all()
        if are_whole and not len(self.words.in_column(column)):  # far quicker than by levels
            return pl.Series(numbers.astype(np.int64)).cast(pl.String).to_list()
        codes, names = self.levels(column)
        names.append("")  # where UNLABELLED points
        return [names[code] for code in codes.tolist()]

    def keeping_rows(self, kept: NDArray[np.bool_]) -> Grid:
        """This grid cannot be used afterwards."""
        words = self.words.among(kept[self.words.rows])
        return replace(
            self,
            values=self.extract(np.flatnonzero(kept), np.arange(self.width)),
            lines=self.lines[kept],
            words=replace(words, rows=(np.cumsum(kept) - 1)[words.rows]),
            verbatim={column: texts.filter(kept) for column, texts in self.verbatim.items()},
        )

    def extract(self, rows: Integers, columns: Integers) -> Floats:
        """Move the chosen cells to the front of `values`, which cannot be used afterwards.

        The rows ascend, so no cell is overwritten before it has moved.
        """
        contiguous = bool((np.diff(columns) == 1).all())
        if contiguous and (len(rows), len(columns)) == self.values.shape:
            return self.values
        X = self.values.reshape(-1)[: len(rows) * len(columns)].reshape(len(rows), len(columns))
        for block in blocks(len(rows), self.width):
            if contiguous:
                X[block] = self.values[rows[block], columns[0] : columns[-1] + 1]
            else:
                X[block] = self.values[rows[block]].take(columns, axis=1)
        return X
