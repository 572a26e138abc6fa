"""Finds the few cells that are nearly all of their column's spread within classes.

A feature is weighed by that spread. So one mistyped cell silences a useful column, and a trace in
a column that is otherwise constant gives it a vast weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fisherlens.core.data.numbers import number_text
from fisherlens.core.data.sample import Sample
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers, blocks
from fisherlens.core.training.statistics import ClassRows, ClassStatistics
from fisherlens.core.wording import counted, quoted

# More cells than this, or than one in so many rows, are the column's nature.
_MOST_CELLS = 5
_ROWS_PER_CELL = 20
_LEAST_GAP = 5  # times as far out as any other cell. Gaussian columns never come near it
# A heavy tail has wide gaps by nature. In a Pareto tail, about one gap in a thousand passes this
# power of the ratio that the next so many cells span.
_TAIL_POWER = 2.5
_TAIL = 8
_DOMINANCE = 3  # times the sum of squares of all the other cells. Less does little harm
_CHANCE = 0.01  # below it, cells that all fall in one class are taken to mark that class
_SAMPLED_VALUES = 2**16  # or a 32nd of a larger table, to find the columns worth searching
_PASSES = 16  # over the table, at most, to read its columns
_MOST_NAMED = 3

NO_COLUMNS = np.empty(0, np.intp)


class Cell(NamedTuple):
    row: int
    column: int
    usual: float  # the median of its class


@dataclass(frozen=True)
class WildCells:
    suspects: Integers  # the columns that were searched
    nearly_constant: Booleans  # (d,), columns that are constant but for their wild cells
    mended_rows: list[int]  # those with a wild cell in another column
    warnings: list[str]


def mend_wild_cells(
    sample: Sample, rows: ClassRows, suspects: Integers
) -> tuple[Sample, WildCells]:
    """The same sample, or a copy in which the wild cells of varying columns have a usual value."""
    nearly_constant, cells = _search(sample.X, rows, suspects)
    if not cells:
        return sample, WildCells(suspects, nearly_constant, [], [])
    X = np.array(sample.X)
    for row, column, usual in cells:
        X[row, column] = usual
    mended_rows = [cell.row for cell in cells]
    wild = WildCells(suspects, nearly_constant, mended_rows, [_warning(sample, cells)])
    return replace(sample, X=X), wild


def _warning(sample: Sample, cells: list[Cell]) -> str:
    named = ", ".join(
        f"{number_text(float(sample.X[row, column]))} for {quoted(sample.features[column])} "
        f"in row {sample.line_numbers[row]}"
        for row, column, _ in cells[:_MOST_NAMED]
    )
    return (
        f"The fit took the class's median for {counted(len(cells), 'value')} far beyond the rest "
        f"of a column, as for {named}. Check for a typing error or a code for no data, or set "
        "shrinkage to 0 to fit every value as it is."
    )


def _search(X: Floats, rows: ClassRows, suspects: Integers) -> tuple[Booleans, list[Cell]]:
    """The columns that are nearly constant, and the wild cells of the others."""
    nearly_constant = np.zeros(X.shape[1], bool)
    cells: list[Cell] = []
    for columns, values in _by_column(X, rows, suspects):
        medians = _class_medians(values, rows)
        distances = np.abs(values - medians.repeat(rows.counts, axis=1))
        cutoffs = _cutoffs(distances, max(_most_cells(rows), 1))
        for j in np.flatnonzero(np.isfinite(cutoffs)):
            wild = np.flatnonzero(distances[j] > cutoffs[j])
            if _marks_a_class(rows.y[wild], rows.counts):
                continue
            if cutoffs[j] == 0 and np.ptp(medians[j]) == 0:
                nearly_constant[columns[j]] = True
            else:
                cells += [Cell(rows.index[i], columns[j], medians[j, rows.y[i]]) for i in wild]
    return nearly_constant, cells


def _by_column(X: Floats, rows: ClassRows, columns: Integers) -> Iterator[tuple[Integers, Floats]]:
    """Some of the columns at a time, with a line of values for each, in order of class."""
    for block in blocks(len(columns), len(X), at_least=X.shape[1] // _PASSES or 1):
        values = X[:, columns[block]].T
        yield columns[block], values.take(rows.index, axis=1)


def suspect_columns(X: Floats, rows: ClassRows, statistics: ClassStatistics | None) -> Integers:
    """Those that are worth searching, by two tests that cost little beside the statistics.

    A wide table has no statistics. It can spare a column, so only its flat ones are suspects.
    """
    most = _most_cells(rows)
    if not most:
        return NO_COLUMNS
    if statistics is None:
        return _steady_columns(X, rows, np.zeros(X.shape[1]), most)
    deviations = np.sqrt(np.abs(statistics.variances))
    steady = _steady_columns(X, rows, deviations, most)
    suspects = [NO_COLUMNS]
    for columns, values in _by_column(X, rows, steady[deviations[steady] > 0]):
        values -= statistics.means[:, columns].T.repeat(rows.counts, axis=1)
        values /= deviations[columns, None]
        squares = np.square(values, out=values)
        # So much of the squares, in so few cells, would give at least these fourth powers.
        dominant = squares.sum(axis=1) * _DOMINANCE / (_DOMINANCE + 1)
        suspects.append(columns[np.vecdot(squares, squares) > dominant**2 / most])
    return np.concatenate(suspects)


def _most_cells(rows: ClassRows) -> int:
    return min(_MOST_CELLS, len(rows.index) // _ROWS_PER_CELL)


def _steady_columns(X: Floats, rows: ClassRows, deviations: Floats, most: int) -> Integers:
    """The columns in which a sample of rows differ far less than `deviations` suggest.

    Two rows of a class lie over two deviations apart 16 times in 100. Where wild cells have made
    the deviation, the other rows do under once in 200.
    """
    n = len(rows.index)
    size = min(max(5 * _MOST_CELLS, _SAMPLED_VALUES // X.shape[1], n // 32), n)
    picked = np.arange(size) * n // size
    same_class = np.diff(rows.y[picked])[:, None] == 0
    leaps = np.empty(X.shape[1], np.intp)
    for columns in blocks(X.shape[1], size, at_least=64):
        steps = np.abs(np.diff(X[rows.index[picked], columns], axis=0))
        leaps[columns] = ((steps > 2 * deviations[columns]) & same_class).sum(axis=0)
    return np.flatnonzero(leaps <= 2 * most + size // 200)


def _class_medians(values: Floats, rows: ClassRows) -> Floats:
    """(columns, c), the lower of the two middle values where a class has an even count."""
    members = np.split(values, rows.starts[1:], axis=1)
    return np.transpose([np.sort(own)[:, (own.shape[1] - 1) // 2] for own in members])


def _cutoffs(distances: Floats, most: int) -> Floats:
    """For each line of distances, the one beyond which its cells are wild; infinite if none is."""
    top = np.sort(distances)[:, -most - 1 - _TAIL :].T
    # Row i of each supposes that the wild cells begin at `first[i]`.
    first = top[-most:]
    last_ordinary = top[-most - 1 : -1]
    wild_squares = np.cumsum(first[::-1] ** 2, axis=0)[::-1]
    other_squares = np.vecdot(distances, distances) - wild_squares
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = np.fmax((last_ordinary / top[:most]) ** _TAIL_POWER, _LEAST_GAP)
    apart = (first > gap * last_ordinary) & (wild_squares > _DOMINANCE * other_squares)
    cutoffs: Floats = last_ordinary.min(axis=0, where=apart, initial=np.inf)
    return cutoffs


def _marks_a_class(y: Integers, counts: Integers) -> bool:
    share = counts[y[0]] / counts.sum()
    return bool(np.ptp(y) == 0 and share ** (len(y) - 1) < _CHANCE)
