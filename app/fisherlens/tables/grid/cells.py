"""What the text of a cell holds: a number, a gap or a word."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fisherlens.core.data.names import tidy
from fisherlens.core.data.numbers import UNITS, WITH_COMMA, WITH_POINT, readings
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.lists import split_list
from fisherlens.tables.options import Mark, ReadOptions

_MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "\\N"})
# Among numbers these are gaps too, but a class may well be called "none", "Na" or "-".
_MISSING_NUMBER = re.compile(
    r"|[-.?\u2013\u2014]|--|n[./]?a\.?|nan|null|none|missing|<na>|\\n"
    r"|#(n/a|div/0!|value!|num!|ref!|name\?|null!)",
    re.IGNORECASE,
)
_FEW_CELLS = 1000


_ENDS_IN_ZERO = re.compile(r"-?\d+[.,]\d*[1-9]0+")


def is_gap(text: str) -> bool:
    """Whether this, in a column of numbers, stands for a missing one."""
    return _MISSING_NUMBER.fullmatch(text) is not None


def has_fractions(values: Floats) -> bool:
    return bool((np.floor(values) < values).any())


def factorised(texts: pl.Series) -> tuple[list[str], Integers]:
    """The distinct texts, and which of them each one is."""
    distinct = texts.unique(maintain_order=True)
    codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return distinct.to_list(), codes.astype(np.intp)


class Cells(NamedTuple):
    numbers: Floats  # one for each cell, NaN where it holds none
    places: Integers  # the cells that hold words
    codes: Integers  # for each of those, an index into `vocabulary`
    vocabulary: Sequence[str]
    harmless: Sequence[bool]  # for each word, whether a column of numbers may hold it


class CellReader:
    """Reads block after block of cells, with one decimal mark for the whole table."""

    def __init__(self, options: ReadOptions) -> None:
        self.mark = options.decimal
        self._hints = options.hints
        self._missing = _MISSING.union(split_list(options.missing_values))

    @property
    def needs_text(self) -> bool:
        """Whether a number that parses as it stands may yet have to be read otherwise."""
        return (self.mark or self._hints.decimal) == "comma" or bool(self._hints.codes)

    def read(self, cells: pl.Series) -> Cells:
        numbers = self._parse(cells)
        places = np.flatnonzero(np.isnan(numbers))
        distinct: list[str] = []
        codes = places
        if len(places):
            rest = cells.gather(places).cast(pl.String).fill_null("")
            if self.mark is None and rest.str.contains("[0-9],[0-9]").any():
                self.mark = likely_mark(cells)
                if self.mark == "comma":
                    return self.read(cells)
            if len(places) > _FEW_CELLS:  # numbers padded with spaces are too many to read singly
                numbers[places] = padded = self._parse(rest.str.strip_chars())
                places = places[np.isnan(padded)]
                rest = rest.filter(np.isnan(padded))
            distinct, codes = factorised(rest)
        read = self._read_words(numbers, places, distinct, codes)
        self.note_numbers(numbers)
        return read

    def note_numbers(self, numbers: Floats) -> None:
        """A fraction that parsed as it stood shows that the mark is a point."""
        if self.mark is None and has_fractions(numbers):
            self.mark = "point"

    def _parse(self, cells: pl.Series) -> Floats:
        if self.mark == "comma":
            # A point here separates thousands or is a mistake, so it must not parse as it stands.
            cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
        numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        if self._hints.codes:  # left for `_read_words`, which sees how they are written
            numbers[np.isin(numbers, self._hints.codes)] = np.nan
        return numbers

    def _read_words(
        self, numbers: Floats, places: Integers, distinct: list[str], codes: Integers
    ) -> Cells:
        """Look at each distinct text once: most are labels, which repeat."""
        vocabulary = [tidy(text) for text in distinct]
        values = [self._number(word) for word in vocabulary]
        numbers[places] = np.array(values)[codes]
        pairs = list(zip(vocabulary, values, strict=True))
        kept = np.array([self._is_word(word, value) for word, value in pairs], bool)[codes]
        harmless = [not math.isnan(value) or is_gap(word) for word, value in pairs]
        if self._hints.codes:
            vocabulary = [w.replace(",", ".") if self._is_code(w, v) else w for w, v in pairs]
        return Cells(numbers, places[kept], codes[kept], vocabulary, harmless)

    def _number(self, word: str) -> float:
        if word[:1].isalpha() or word in self._missing:
            return math.nan
        found = readings(word)
        if self.mark is None and "," in word:
            return math.nan
        return found.get(self.mark or "point", math.nan)

    def _is_word(self, word: str, value: float) -> bool:
        """`10%` is both: a number in a feature, and a name as it stands in a label."""
        if math.isnan(value):
            return word not in self._missing and word.lower() != "nan"
        return word != word.strip(UNITS) or self._is_code(word, value)

    def _is_code(self, word: str, value: float) -> bool:
        """`1.10` is both as well."""
        return value in self._hints.codes and _ENDS_IN_ZERO.fullmatch(word) is not None


def doubtful_point(cells: pl.Series, width: int) -> int | None:
    """The first cell like `2.264` in a column with `606`, if none shows what a point means."""

    def matching(pattern: str) -> NDArray[np.bool_]:
        return cells.str.contains(pattern).fill_null(False).to_numpy().reshape(-1, width)

    if likely_mark(cells.head(_FEW_CELLS)) or not cells.str.contains(".", literal=True).any():
        return None
    mixed = matching(r"^ *-?\d{1,3}\.\d{3} *$") & matching(r"^ *[1-9]\d{0,2} *$").any(axis=0)
    return int(mixed.argmax()) if mixed.any() and not likely_mark(cells) else None


def likely_mark(cells: pl.Series) -> Mark | None:
    """Let the cells that can be read only one way settle those, such as `1,234`, that cannot."""
    cells = cells.str.normalize("NFKC").str.strip_chars(UNITS + "\u2212")
    points = cells.str.contains(WITH_POINT)
    commas = cells.str.contains(WITH_COMMA)
    for_point = int((points & ~commas).sum())
    for_comma = int((commas & ~points).sum())
    if for_comma > for_point:
        return "comma"
    return "point" if for_point else None
