"""Filling a grid block by block."""

import numpy as np
import polars as pl

from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.tables.grid.cells import CellReader
from fisherlens.tables.grid.grid import INDEX, Grid, Words
from fisherlens.tables.names import is_id_name
from fisherlens.tables.options import Limits, ReadOptions

_NAMES_TO_SEARCH = 50  # ids stand near the start or the end


def id_columns(header: list[str] | None) -> set[int]:
    """The columns whose text is worth keeping as written."""
    positions = range(len(header or ()))
    near = {*positions[:_NAMES_TO_SEARCH], *positions[-_NAMES_TO_SEARCH:]}
    return {j for j in near if header and (is_id_name(header[j]) or (j == 0 and not header[j]))}


class GridBuilder:
    def __init__(
        self,
        header: list[str] | None,
        width: int,
        expected_rows: int,
        options: ReadOptions,
        limits: Limits,
    ) -> None:
        limits.check_columns(width)
        self._header = header
        self.reader = CellReader(options)
        # Memory that is never written costs nothing, so a generous estimate is better than growth.
        self._values = np.empty((expected_rows, width))
        self._height = 0
        self._lines = [np.empty(0, INDEX)]
        self._words = [np.empty((3, 0), INDEX)]  # rows, columns and codes
        self._vocabulary: list[str] = []
        self._harmless: list[bool] = []
        self._verbatim: dict[int, list[pl.Series]] = {j: [] for j in id_columns(header)}

    @property
    def needs_no_text(self) -> bool:
        """Whether all cells so far were plain numbers, so that the next may come as numbers."""
        return not (self._vocabulary or self._verbatim or self.reader.needs_text)

    def add_rows(self, cells: pl.Series, lines: Integers) -> None:
        """Add whole rows, given one after another."""
        self._read(cells, self._extend(lines), np.arange(self._values.shape[1]))

    def textual_columns(self) -> list[int] | None:
        """The columns that have needed their text so far; None if all do."""
        if self.reader.needs_text:
            return None
        worded = np.concatenate([columns for _, columns, _ in self._words])
        return sorted({*np.unique(worded).tolist(), *self._verbatim})

    def add_frame(self, frame: pl.DataFrame, textual: list[int], lines: Integers) -> None:
        """Add rows whose other columns are numbers already."""
        block = self._extend(lines)
        blanks = (pl.lit(None, pl.Float64).alias(frame.columns[j]) for j in textual)
        block[:] = frame.with_columns(blanks).to_numpy()
        if textual:
            self._read_columns({j: frame.to_series(j) for j in textual}, block)
        self.reader.note_numbers(block)

    def add_columns(self, texts: dict[int, pl.Series], lines: Integers) -> Floats:
        """Add rows by columns of text, in ascending order. The caller fills any others at once."""
        block = self._extend(lines)
        if texts and len(lines):
            self._read_columns(texts, block)
        return block

    def build(self) -> Grid:
        rows, columns, codes = np.concatenate(self._words, axis=1)
        harmless = np.array(self._harmless, bool)
        return Grid(
            self._header,
            self._values[: self._height],
            np.concatenate(self._lines),
            Words(rows, columns, codes, self._vocabulary, harmless),
            {j: pl.concat(parts) for j, parts in self._verbatim.items() if parts},
        )

    def _extend(self, lines: Integers) -> Floats:
        start = self._height
        self._height = self._height + len(lines)
        if self._height > len(self._values):
            # No view of an earlier block is still in use, so the array may move.
            self._values.resize((self._height, self._values.shape[1]), refcheck=False)
        self._lines.append(lines.astype(INDEX))
        return self._values[start : self._height]

    def _read_columns(self, texts: dict[int, pl.Series], block: Floats) -> None:
        by_row = np.arange(len(texts) * len(block)).reshape(len(texts), -1).T.ravel()
        self._read(pl.concat(texts.values()).gather(by_row), block, np.array(list(texts)))

    def _read(self, cells: pl.Series, block: Floats, columns: Integers) -> None:
        read = self.reader.read(cells)
        whole = len(columns) == block.shape[1]
        block[:, slice(None) if whole else columns] = read.numbers.reshape(-1, len(columns))
        rows, places = np.divmod(read.places, len(columns))
        rows += self._height - len(block)
        codes = read.codes + len(self._vocabulary)
        self._words.append(np.array([rows, columns[places], codes], INDEX))
        self._vocabulary += read.vocabulary
        self._harmless += read.harmless
        for column, parts in self._verbatim.items():
            parts.append(cells.gather_every(len(columns), int(np.searchsorted(columns, column))))
