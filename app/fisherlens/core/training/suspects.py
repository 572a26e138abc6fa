"""Picks out, at little cost, the few columns whose spread within classes may be no real one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.training.statistics import ClassRows

# More wild cells than this, or than one in so many rows, are the column's nature.
_MOST_CELLS = 5
_ROWS_PER_CELL = 20
_COLUMNS_PER_SPARSE = 10  # so that tables of words or variants keep their rare ones
DOMINANCE = 3  # times the sum of squares of all the other cells. Less does little harm
_MINUTE = 1e-4  # of the spread of the table's usual column
_ROUNDING = 1e-6  # of a value. Single precision leaves as much
_MOSTLY = 0.75  # of the rows
# The rows that are sampled: so many, or so many values, or one in so many, whichever is most.
_FEWEST_SAMPLED = 64
_SAMPLED_VALUES = 2**16
_SAMPLING = 32
_PASSES = 16  # over the table, at most, to read its columns

_NONE = np.empty(0, np.intp)


class Suspects(NamedTuple):
    """Columns by number. They are picked once for a table, and each fold searches them afresh."""

    spiky: Integers  # a few cells may be most of their spread
    faint: Integers  # they are one value, but for rounding or minute traces
    most_sparse: int  # with more columns that are constant but for a few cells, the table is sparse
    outermost: Integers  # rows: the furthest in each column where a sample would miss such rows


NO_SUSPECTS = Suspects(_NONE, _NONE, 0, _NONE)


def find_suspects(X: Floats, rows: ClassRows, deviations: Floats) -> Suspects:
    """`deviations` are within classes, and 0 for a column that is left out."""
    d = int(np.count_nonzero(deviations))
    most_sparse = min(max(d // _COLUMNS_PER_SPARSE, 2), d // 2)
    spiky, outermost = _spiky(X, rows, deviations)
    return Suspects(spiky, _faint(X, rows, deviations), most_sparse, outermost)


def most_wild_cells(rows: ClassRows) -> int:
    return min(_MOST_CELLS, len(rows.index) // _ROWS_PER_CELL)


def by_column(X: Floats, rows: ClassRows, columns: Integers) -> Iterator[tuple[Integers, Floats]]:
    """Some of the columns at a time, with a line of values for each, in order of class."""
    for block in blocks(len(columns), len(X), at_least=X.shape[1] // _PASSES or 1):
        yield columns[block], X[:, columns[block]].T.take(rows.index, axis=1)


def class_means(values: Floats, rows: ClassRows) -> Floats:
    """Of each line that `by_column` gives, with a class's mean in the place of each of its rows."""
    means: Floats = np.add.reduceat(values, rows.starts, axis=1) / rows.counts
    return means.repeat(rows.counts, axis=1)


def _spiky(X: Floats, rows: ClassRows, deviations: Floats) -> tuple[Integers, Integers]:
    """And the outermost rows."""
    most = most_wild_cells(rows)
    if not most:
        return _NONE, _NONE
    found = [_NONE]
    outermost = [_NONE]
    for columns, values in by_column(X, rows, _steady(X, rows, deviations, most)):
        values -= class_means(values, rows)
        values /= deviations[columns, None]
        squares = np.square(values, out=values)
        # So much of the squares, in so few cells, would give at least these fourth powers.
        dominant = squares.sum(axis=1) * DOMINANCE / (DOMINANCE + 1)
        found.append(columns[np.vecdot(squares, squares) > dominant**2 / most])
        outermost.append(rows.index[squares.argmax(axis=1)])
    return np.concatenate(found), np.unique(np.concatenate(outermost))


def _steady(X: Floats, rows: ClassRows, deviations: Floats, most: int) -> Integers:
    """The columns in which a sample of rows differ far less than `deviations` suggest.

    Two rows of a class lie over two deviations apart 16 times in 100. Where wild cells have made
    the deviation, the other rows do under once in 200.
    """
    n = len(rows.index)
    size = min(max(_FEWEST_SAMPLED, _SAMPLED_VALUES // X.shape[1], n // _SAMPLING), n)
    picked = np.arange(size) * n // size
    same_class = np.diff(rows.y[picked])[:, None] == 0
    leaps = np.empty(X.shape[1], np.intp)
    for columns in blocks(X.shape[1], size, at_least=64):
        steps = np.abs(np.diff(X[rows.index[picked], columns], axis=0))
        leaps[columns] = ((steps > 2 * deviations[columns]) & same_class).sum(axis=0)
    return np.flatnonzero((leaps <= 2 * most + size // 200) & (deviations > 0))


def _faint(X: Floats, rows: ClassRows, deviations: Floats) -> Integers:
    """A minute spread alone shows nothing, as it may be a matter of units."""
    varies = deviations > 0
    if not varies.any():  # as in a shard of one row
        return _NONE
    minute = np.flatnonzero(varies & (deviations < _MINUTE * np.median(deviations[varies])))
    found = [_NONE]
    for columns, values in by_column(X, rows, minute):
        usual = np.median(values, axis=1, keepdims=True)
        is_usual = np.abs(values - usual) <= _ROUNDING * np.abs(usual)
        found.append(columns[is_usual.mean(axis=1) >= _MOSTLY])
    return np.concatenate(found)
