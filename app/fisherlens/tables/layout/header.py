"""Where the header is, and where the data begin, told from the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from fisherlens.core.data.features import match_names
from fisherlens.core.data.names import tidy
from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import counted, listed, numbered
from fisherlens.tables.grid.cells import is_gap
from fisherlens.tables.layout.orange import ORANGE_ROWS, DeclaredColumns, orange_columns
from fisherlens.tables.names import LABEL_NAMES, is_id_name, is_label_name
from fisherlens.tables.options import ReadOptions

Row = list[str]

HEAD_ROWS = 200
COMMENT_MARKS = ("#", "//", "%", ";;", "!", "@")
_BODY_ROWS = 8
_EDGE = 40  # of a wide table, only this many columns at each end are looked at
_NUMBER = re.compile(r"[-+\u2212$€£]?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?\s?[%€]?|[-+]?[iI]nf\w*")


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the index of the first row of data
    width: int
    needed: int  # a row may lack the empty cells after this many
    warnings: list[str]
    header_line: int | None = None
    declared: DeclaredColumns = field(default_factory=DeclaredColumns)


def reach(row: Row) -> int:
    """The length of a row without the empty cells at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_layout(rows: list[Row], lines: list[int], options: ReadOptions) -> Layout:
    head = _Head(rows, lines, options)
    if options.header is not False and (declared := orange_columns(rows)) is not None:
        return replace(_under(head, 0, ORANGE_ROWS, []), declared=declared)
    named = head.rows_of_names()
    if options.keeps_every_row:
        return _layout_of_new_rows(head, named)
    if not named:
        start = next((i for i in head.content if not head.is_title(rows[i])), len(rows))
        if start == head.content[0]:  # rows of nothing but delimiters are rows of gaps
            start = next((i for i in range(start) if len(rows[i]) == head.length), start)
        return Layout(None, start, head.length, head.reach, [])
    chosen = max(named, key=head.merit)
    warnings = []
    if head.tally(rows[chosen])[0] and options.header is None and not options.transpose:
        warnings.append(
            f"Row {lines[chosen]} holds numbers but was read as the names of the columns. "
            "If it is data, set `header=false`."
        )
    # With samples in columns, a further row of words holds their labels.
    last = chosen if options.transpose else named[-1]
    if under := [lines[i] for i in named if chosen < i <= last]:
        warnings.append(
            f"Text under the header was skipped ({numbered(under)}). "
            "If it holds the labels of samples that lie in columns, set `transpose=true`."
        )
    return _under(head, chosen, last + 1, warnings)


def _layout_of_new_rows(head: _Head, named: list[int]) -> Layout:
    """Every row under the header is data, whatever it looks like."""

    def merit(index: int) -> tuple[int, bool, bool]:
        found = match_names(head.options.hints.features, [tidy(cell) for cell in head.rows[index]])
        return len(found) - found.count(None), *head.merit(index)[:2]

    def is_preamble(row: Row) -> bool:
        return len(row) != head.length and (head.is_title(row) if reach(row) else len(row) <= 1)

    if named:
        chosen = max(named, key=merit) if len(named) > 1 else named[0]
        return _under(head, chosen, chosen + 1, [])
    start = next((i for i, row in enumerate(head.rows) if not is_preamble(row)), len(head.rows))
    first = next((i for i in head.content if i >= start), None)
    if head.options.header is None and first is not None and head.may_be_title(head.rows[first]):
        raise InvalidInput(
            "ambiguous_header",
            f"Row {head.lines[first]} may be a title, or a row whose values are missing. Delete it "
            "if it is a title, or else set `header=false`.",
        )
    return Layout(None, start, head.length, head.reach, [])


def _under(head: _Head, chosen: int, start: int, warnings: list[str]) -> Layout:
    header = head.aligned(chosen)
    width = max(head.length, len(header))
    padded = header + [""] * (width - len(header))
    return Layout(padded, start, width, max(head.reach, len(header)), warnings, head.lines[chosen])


class _Head:
    """The first rows. The later ones show what data look like, and the earlier are compared."""

    def __init__(self, rows: list[Row], lines: list[int], options: ReadOptions) -> None:
        self.rows = rows
        self.lines = lines
        self.options = options
        self.codes = set(split_list(options.missing_values))
        self.content = [i for i, row in enumerate(rows) if reach(row)]
        if not self.content:
            raise InvalidInput("empty_table", "The file is empty. Upload one that holds a table.")
        if rows[0][:1] == ["#1.2"]:  # a GCT file gives its size before its header
            self.content = [i for i in self.content if i != 1]
        self.body = self._body()
        self.length = len(self.body[0])
        self.reach = max(map(reach, self.body))
        columns = range(self.reach)
        seen = sorted({*columns[:_EDGE], *columns[-_EDGE:]})
        self.numeric = [j for j in seen if self._holds_numbers(j)]
        self.textual = sorted(set(seen) - set(self.numeric))
        self.used = max(sum(map(bool, row)) for row in self.body)

    def _body(self) -> list[Row]:
        rows = [self.rows[i] for i in self.content]
        rows = [row for row in rows if not row[0].startswith(COMMENT_MARKS)] or rows
        rows = rows[-4 * _BODY_ROWS :]
        with_header = Counter(map(len, rows))
        rows = [row for row in rows if any(map(is_number, row))] or rows
        lengths = Counter(map(len, rows))
        usual = max(lengths, key=lambda length: (lengths[length], with_header[length], length))
        rows = [row for row in rows if len(row) == usual]
        return rows[len(rows) // 2 :][-_BODY_ROWS:]

    def _is_word(self, cell: str) -> bool:
        return not (is_number(cell) or is_gap(cell.strip()) or cell.strip() in self.codes)

    def _holds_numbers(self, column: int) -> bool:
        cells = [row[column] for row in self.body]
        numbers = sum(map(is_number, cells))
        return 2 * numbers >= len(cells) or 0 < numbers >= sum(map(self._is_word, cells))

    def tally(self, row: Row) -> tuple[int, int]:
        """How many numbers and how many words a row has where the data have numbers."""
        cells = [row[j] for j in self.numeric if j < len(row)]
        return sum(map(is_number, cells)), sum(map(self._is_word, cells))

    def is_title(self, row: Row) -> bool:
        filled = [cell for cell in row if cell.strip()]
        if filled[0].startswith(COMMENT_MARKS) and not self._is_commented_header(row):
            return True
        return 2 * len(filled) <= self.used and self._is_word(filled[0]) and not self._is_data(row)

    def may_be_title(self, row: Row) -> bool:
        """A spreadsheet pads a title to the table's width, so it looks like a row of gaps."""
        return reach(row) == 1 and self._is_word(row[0])

    def _is_commented_header(self, row: Row) -> bool:
        """numpy writes `# a b c`, and `#` may name a counter."""
        if row[0] == "#" and not all(other[0].isdigit() for other in self.body):
            return reach(row) - 1 == self.reach
        return self._fits(row) and len(row) >= self.reach

    def _is_data(self, row: Row) -> bool:
        """Whether a text in it comes again in the same column, as labels do and names do not."""
        return self._fits(row) and any(self._recurs(row, j) for j in self.textual if j < len(row))

    def _fits(self, row: Row) -> bool:
        extra = 1 if row[0] == "#" else 0
        return len(row) >= self.reach - 1 and reach(row) - extra <= self.length

    def _recurs(self, row: Row, column: int) -> bool:
        text = tidy(row[column])
        others = (other for other in self.rows if len(other) > column and other != row)
        return bool(text) and any(
            tidy(other[column]) == text and self.tally(other)[0] for other in others
        )

    def rows_of_names(self) -> list[int]:
        """The header, and the rows of groups or units that come with it."""
        named: list[int] = []
        if self.options.header is False:
            return named
        for i in self.content:
            row = self.rows[i]
            if self.is_title(row):
                continue
            if not self._holds_names(i, is_first=not named):
                break
            named.append(i)
        return named

    def _holds_names(self, index: int, *, is_first: bool) -> bool:
        row = self.rows[index]
        if is_first and self.options.header:
            return True
        if not self.numeric:  # a file of labels, or of rows that are all gaps
            return is_first and any(map(self._is_word, row)) and not self._is_lone_data(row)
        numbers, words = self.tally(row)
        if words > numbers:
            if is_first:
                return words > 1 or not self._is_data(row)
            slips = all(row[j][:1].isdigit() for j in self.numeric if j < len(row))
            return not (slips or self._is_data(row))
        if is_first:
            return not self._is_data(row) and self._names_are_numbers(index)
        return self._is_second_axis(row)

    def _is_second_axis(self, row: Row) -> bool:
        """As wavenumbers under wavelengths: a scale, whose every number lies beyond the data's."""
        numbers = self._numbers(row)
        if not is_ordered(numbers) or self._is_data(row):
            return False
        data = [
            number for other in self.body if other is not row for number in self._numbers(other)
        ]
        if not (data and self._is_scale(numbers, row, odd=0)):
            return False
        return min(numbers) > max(data) or max(numbers) < min(data)

    def _is_lone_data(self, row: Row) -> bool:
        others = [self.rows[i] for i in self.content if self.rows[i] is not row]
        return any(
            cell and other[j : j + 1] == [cell] for j, cell in enumerate(row) for other in others
        )

    def _names_are_numbers(self, index: int) -> bool:
        """Wavelengths, years and patients name columns too."""
        row = self.rows[index]
        texts = [tidy(cell) for cell in row[:_EDGE] + row[_EDGE:][-_EDGE:] if self._is_word(cell)]
        if any(len(text) > 1 and (is_label_name(text) or is_id_name(text)) for text in texts):
            return True
        numbers = self._numbers(row)
        odd = self.tally(row)[1] + sum(self._stands_out(row, j) for j in self.textual)
        whole = all(number.is_integer() for number in numbers)
        are_ids = odd > 1 and whole and len(set(numbers)) == len(numbers) > 2
        if are_ids or self._is_scale(numbers, row, odd):
            return True
        if whole and odd > self.tally(row)[1]:
            raise InvalidInput(
                "ambiguous_header",
                f"Row {self.lines[index]} holds numbers, but its text ({listed(texts)}) is like no "
                "other row's. Set `header=true` if it names the columns, or else `header=false`.",
            )
        return False

    def _is_scale(self, numbers: list[float], row: Row, odd: int) -> bool:
        others = [self._numbers(other) for other in self.body if other is not row]
        if not (others and is_ordered(numbers)):
            return False
        if numbers[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(numbers[:_EDGE])):
            below = [number for other in others for number in other]
            # Only among small whole numbers may a row of data count up by chance.
            unlike = any(number % 1 for number in below) or 2 * sum(n > 20 for n in below) > len(
                below
            )
            if len(numbers) >= 5 or len(numbers) + bool(odd) + unlike >= 4:
                return True
        strange = odd or not row[0].strip() or len(row) < self.length
        whole = all(number.is_integer() for number in numbers)
        enough = 2 if odd else 4 if strange and whole else 8
        return len(numbers) >= enough and not any(map(is_ordered, others))

    def _numbers(self, row: Row) -> list[float]:
        cells = [row[j].strip() for j in self.numeric if j < len(row)]
        return [min(found.values()) for found in map(readings, cells) if found]

    def _stands_out(self, row: Row, column: int) -> bool:
        """Whether the row has a text of its own in a column whose texts otherwise all repeat."""
        if column >= len(row) or not self._is_word(row[column]):
            return False
        below = [other for other in self.rows if other is not row and len(other) == self.length]
        counts = Counter(other[column] for other in below[:-1])
        return len(below) > 4 and 2 * len(counts) <= len(below) and min(counts.values()) > 1

    def merit(self, index: int) -> tuple[bool, bool, int]:
        """Names fit the data, and differ from each other more than groups or units do."""
        row = self.rows[index]
        distinct = 0 if self.options.transpose else len({cell.strip() for cell in row} - {""})
        return self._fits(row), not row[0].startswith(COMMENT_MARKS), distinct

    def aligned(self, index: int) -> Row:
        """The names, each over its column."""
        row = [tidy(cell) for cell in self.rows[index]]
        if row[0] == "#" and reach(row) > self.length:
            del row[0]
        row[0] = row[0].removeprefix("# ")
        one_short = len(row) == self.length - 1 and reach(row) == self.reach - 1
        if one_short and (row[-1].lower() in LABEL_NAMES or self._has_row_names()):
            row.insert(0, "")
        last_is_label = len(row) == self.reach - 1 and self.reach - 1 in self.textual
        if reach(row) > self.length or (len(row) < self.reach and not last_is_label):
            raise InvalidInput(
                "ragged_row",
                f"Row {self.lines[index]} has {counted(reach(row), 'name')}, but the rows under it "
                f"have {counted(self.length, 'cell')}. Give each column one name, in quotes if it "
                "holds the delimiter, or set `delimiter` or `header`.",
            )
        return row[: reach(row)]

    def _has_row_names(self) -> bool:
        """R writes no name over them, and calls the repeats of row 7 `7.1`, `7.2` and so on."""
        first = [row[0].strip() for row in self.rows if len(row) == self.length and reach(row)]
        first = [name for name in first if is_number(name)]
        stems = {name.partition(".")[0] for name in first}
        counts = all(map(str.isdigit, stems)) and stems <= set(first)
        return 0 in self.textual or (counts and len(set(first)) == len(first))


def is_ordered(numbers: list[float]) -> bool:
    steps = [b - a for a, b in pairwise(numbers)]
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)
