"""Ids under any name, told by weighing what their values show.

An id is handed out and not measured. So it comes first, orders the table, has a value for each row
or subject, and is drawn evenly from a block of long numbers or of codes such as `M017`. Some
measurement shows each of these signs, and so none is enough alone.
"""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from fisherlens.core.data.groups import tells_class
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.tables.grid.cells import has_fractions
from fisherlens.tables.grid.grid import Grid, outermost
from fisherlens.tables.names import is_serial_name, words_of

# The weights of the signs. One that many measurements show weighs 1.
_STRONG = 2  # one that few of them show
_CODED = 3  # text such as `M017`, which is no measurement but may be a category
_ENOUGH = 4

_SAMPLE = 200  # rows that show what kind of column it is
_FEWEST = 8  # values. Fewer have no pattern, and are as likely to be categories
_NEARLY_ALL = 0.9  # which leaves room for slips, and for rows that were entered twice
_SHORTEST = 4  # digits of a number that could come from a block
_LONG = 6  # digits: prices have as many, but few whole measurements have more
_LARGEST = 1e20  # no id is longer, and sums of such numbers cannot overflow
_NARROW = 0.2  # a block's span, over its first number. Few measurements vary so little
_TAILS = 4  # standard deviations in the span. An even spread has 3.5, and a bell has more
_CLASHES = 7  # repeats expected by chance, at which it gives none once in a thousand times
_DWARFING = 100  # times the largest measurement, which is taken to be at least as much again
_FEWEST_DWARFING = 20  # rows, in fewer of which large numbers differ whatever they are
_YEARS = (1900, 2100)  # with which 2024, 202401 and 202401311200 all begin
_CLOCKS = [
    (36_500, 50_000),  # a spreadsheet's days, from 2000 to 2036
    *((1.1e9 * unit, 2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)),  # Unix time, from 2004 to 2033
]
_DIGITS = re.compile(r"\d+")


def ids_by_values(grid: Grid, columns: Sequence[int], first: int, y: Integers | None) -> list[int]:
    """The ids among these columns. `first` is the table's first, row names aside."""
    if grid.height <= 2:  # as a request for a single row is, which must be quick
        return []
    columns = outermost(columns)
    head = grid.values[:_SAMPLE].take(columns, axis=1)
    # Of each column of whole numbers, the first few.
    sound = np.abs(head) < _LARGEST
    is_whole = sound.any(axis=0) & ~(np.floor(head) < head).any(axis=0)
    whole = {columns[i]: head[sound[:, i], i] for i in np.flatnonzero(is_whole).tolist()}
    found = []
    for j in columns:
        weight = (j == first) + _STRONG * _is_suggested(grid, j)
        if grid.word_counts[j]:
            weight += _weigh_text(grid, j, y, needed=_ENOUGH - weight)
        elif j in whole and (weight or _is_block(whole[j])):  # no other could weigh enough
            alone = not _has_peers(j, whole)
            weight += _weigh_numbers(grid, j, y, alone=alone) if weight or alone else 0
        if weight >= _ENOUGH:
            found.append(j)
    return found


def _is_suggested(grid: Grid, column: int) -> bool:
    """By a name such as `no` or by a blank one; with no header, by dwarfing every measurement."""
    if grid.header:
        return is_serial_name(grid.header[column]) and any(grid.header)
    if column or grid.word_counts[0] or grid.height < _FEWEST_DWARFING:
        return False
    sizes = np.abs(grid.values[:_SAMPLE])
    sizes[~(sizes < _LARGEST)] = 0
    return bool(np.median(sizes[:, 0]) > _DWARFING * sizes[:, 1:].max(initial=_DWARFING))


def _weigh_text(grid: Grid, column: int, y: Integers | None, *, needed: int) -> int:
    """Stops at the weight `needed`, since going through every cell is slow."""
    cells = grid.words.in_column(column)
    texts = grid.words.texts(cells[:: 1 + len(cells) // _SAMPLE])
    distinct = set(texts)
    if len(distinct) < _FEWEST:
        return 0
    weight = _CODED * _are_codes(distinct)
    if len(distinct) > _NEARLY_ALL * len(texts):
        return weight + 1
    if not 0 < needed - weight <= _STRONG:
        return weight
    codes, names = grid.levels(column)
    filled = codes != UNLABELLED
    in_runs = np.count_nonzero(np.diff(codes[filled])) < len(names)
    return weight + int(in_runs) + (y is not None and tells_class(codes[filled], y[filled]))


def _are_codes(texts: set[str]) -> bool:
    """Letters and digits, in one pattern or of one length."""
    mixed = [text for text in texts if _DIGITS.search(text) and any(map(str.isalpha, text))]
    if len(mixed) < _NEARLY_ALL * len(texts):
        return False
    patterns = [_DIGITS.sub("0", text) for text in mixed]
    lengths = [len(text) for text in mixed]
    commonest = max(np.unique(each, return_counts=True)[1].max() for each in (patterns, lengths))
    return bool(commonest >= _NEARLY_ALL * len(mixed))


def _weigh_numbers(grid: Grid, column: int, y: Integers | None, *, alone: bool) -> int:
    """`alone` says that the table has no run of columns like this one."""
    filled = np.abs(grid.values[:, column]) < _LARGEST
    values = grid.values[:, column][filled]
    distinct = np.unique(values)
    if len(distinct) <= 2 or has_fractions(distinct):
        return 0
    one_a_row = len(distinct) > _NEARLY_ALL * len(values)
    if len(distinct) < _FEWEST or distinct[0] < 0 or _may_be_times(grid.names[column], distinct):
        return int(one_a_row)
    weight = int(one_a_row or (y is not None and _name_subjects(values, y[filled])))
    span = distinct[-1] - distinct[0]
    # Measurements that lay so close would have repeated.
    never_clash = len(distinct) == len(values) and len(values) ** 2 / 2 / span >= _CLASHES
    if (values[1:] >= values[:-1]).all():
        # As a counter does from which rows were taken out. Elapsed time starts from nothing.
        counts_up = span < 2 * len(distinct) or (never_clash and _is_block(distinct))
        weight += 1 + int(counts_up)
    elif alone and never_clash:
        weight += _STRONG
    return weight + (_weigh_block(distinct) if alone else 0)


def _name_subjects(values: Floats, y: Integers) -> bool:
    """Each value has one class, and not merely because the classes are ranges of a measurement."""
    if not tells_class(values, y):
        return False
    _, firsts, sizes = np.unique(values, return_index=True, return_counts=True)
    classes = y[firsts]
    alternate = np.count_nonzero(np.diff(classes)) >= 2 * len(np.unique(classes))
    by_design = np.bincount(sizes)[2:].max(initial=0) > len(sizes) / 2  # as many rows for most
    return bool(alternate or by_design)


def _is_block(values: Floats) -> bool:
    """Whole numbers of one length, and not a short one."""
    return len(values) > 0 and _SHORTEST <= _length(values.min()) == _length(values.max())


def _length(number: float) -> int:
    return len(f"{number:.0f}") if number > 0 else 0


def _weigh_block(distinct: Floats) -> int:
    """Nothing for numbers that thin out towards their ends, or are rounded as prices are."""
    if not _is_block(distinct):
        return 0
    scaled = distinct / distinct[0]
    has_tails = np.ptp(scaled) > _TAILS * scaled.std()
    are_round = np.isin(distinct % 10, (0, 9)).mean() > _NEARLY_ALL
    if has_tails or are_round:
        return 0
    length = _length(distinct[0])
    return int(np.ptp(scaled) < _NARROW) + (_STRONG if length > _LONG else length == _LONG)


def _may_be_times(name: str, distinct: Floats) -> bool:
    """Times show every sign of an id."""
    least, most = distinct[[0, -1]]
    years = [int(f"{end:.0f}"[:4]) for end in (least, most)]
    begin_with_years = _is_block(distinct) and _YEARS[0] <= years[0] <= years[1] <= _YEARS[1]
    on_a_clock = any(start <= least and most <= end for start, end in _CLOCKS)
    return begin_with_years or on_a_clock or "time" in words_of(name)


def _has_peers(column: int, whole: dict[int, Floats]) -> bool:
    """Two more columns of about this size and variety, as channels, counts or ranks have."""
    size = whole[column].mean()
    variety = len(np.unique(whole[column]))
    peers = (
        j
        for j, other in whole.items()
        if j != column and size / 2 <= other.mean() <= size * 2
        if len(np.unique(other)) >= _NEARLY_ALL * variety
    )
    return len(list(islice(peers, 2))) == 2
