"""Finds the few cells that are nearly all of their column's spread within classes.

A feature is weighed by that spread. So one mistyped cell silences a useful column, and a trace or
a rounding error in a column that is otherwise constant gives it a vast weight.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from fisherlens.core.data.numbers import number_text
from fisherlens.core.data.sample import Sample
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.numerics.copying import editable_copy
from fisherlens.core.training.statistics import ClassRows
from fisherlens.core.training.suspects import (
    DOMINANCE,
    Suspects,
    by_column,
    class_means,
    most_wild_cells,
)
from fisherlens.core.wording import counted, quoted

_LEAST_GAP = 5  # times as far out as any other cell. Gaussian columns never come near it
# A heavy tail has wide gaps by nature. So many cells show how heavy it is, and a gap must be wider
# than such a tail would give any column of the table, but for `_CHANCE`.
_TAIL = 8
_SPAN_OF_TAIL = sum(1 / rank for rank in range(1, _TAIL + 1))  # in gaps, of a Pareto tail's logs
_CHANCE = 0.01  # below it, a pattern is taken to be real
_BEYOND_CLASSES = 2  # times the range of the class medians
_MOST_NAMED = 3


class Cell(NamedTuple):
    row: int
    column: int
    usual: float  # the median of its class


@dataclass(frozen=True)
class WildCells:
    suspects: Suspects
    nearly_constant: Booleans  # (d,), columns that hardly vary, and not with the class
    mended_rows: list[int]  # those with a wild cell in another column
    warnings: list[str]


@np.errstate(over="ignore", invalid="ignore")  # the coordinates refuse what overflows
def mend_wild_cells(
    sample: Sample, rows: ClassRows, suspects: Suspects
) -> tuple[Sample, WildCells]:
    """The same sample, or a copy in which the wild cells of varying columns have a usual value."""
    nearly_constant, cells = _search(sample.X, rows, suspects.spiky)
    if np.count_nonzero(nearly_constant) > suspects.most_sparse:
        nearly_constant[:] = False
    for columns, values in by_column(sample.X, rows, suspects.faint):
        nearly_constant[columns] |= ~_differ_by_class(values, rows)
    cells = [cell for cell in cells if not nearly_constant[cell.column]]
    if not cells:
        return sample, WildCells(suspects, nearly_constant, [], [])
    X = editable_copy(sample.X)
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
    for columns, values in by_column(X, rows, suspects):
        medians = _class_medians(values, rows)
        distances = np.abs(values - medians.repeat(rows.counts, axis=1))
        cutoffs = _cutoffs(distances, max(most_wild_cells(rows), 1), X.shape[1])
        # A value that another class might have is a row's news, or a fault of its label.
        cutoffs = np.maximum(cutoffs, _BEYOND_CLASSES * np.ptp(medians, axis=1))
        for j in np.flatnonzero(distances.max(axis=1) > cutoffs):
            wild = np.flatnonzero(distances[j] > cutoffs[j])
            if _marks_a_class(rows.y[wild], rows.counts):
                continue
            if cutoffs[j] == 0:
                nearly_constant[columns[j]] = True
            else:
                cells += [Cell(rows.index[i], columns[j], medians[j, rows.y[i]]) for i in wild]
    return nearly_constant, cells


def _class_medians(values: Floats, rows: ClassRows) -> Floats:
    """(columns, c), the lower of the two middle values where a class has an even count."""
    members = np.split(values, rows.starts[1:], axis=1)
    return np.transpose([np.sort(own)[:, (own.shape[1] - 1) // 2] for own in members])


def _cutoffs(distances: Floats, most: int, d: int) -> Floats:
    """For each line of distances, the one beyond which its cells are wild; infinite if none is."""
    top = np.sort(distances)[:, -most - 1 - _TAIL :].T
    # Row i of each supposes that the wild cells begin at `first[i]`.
    first = top[-most:]
    last_ordinary = top[-most - 1 : -1]
    wild_squares = np.cumsum(first[::-1] ** 2, axis=0)[::-1]
    other_squares = np.vecdot(distances, distances) - wild_squares
    power = math.log(d / _CHANCE) / _SPAN_OF_TAIL
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        gap = np.fmax((last_ordinary / top[:most]) ** power, _LEAST_GAP)
    apart = (first > gap * last_ordinary) & (wild_squares > DOMINANCE * other_squares)
    cutoffs: Floats = last_ordinary.min(axis=0, where=apart, initial=np.inf)
    return cutoffs


def _marks_a_class(y: Integers, counts: Integers) -> bool:
    share = counts[y[0]] / counts.sum()
    return bool(np.ptp(y) == 0 and share ** (len(y) - 1) < _CHANCE)


def _differ_by_class(values: Floats, rows: ClassRows) -> Booleans:
    """For each line of values, whether its class means differ by more than chance."""
    values = values - values[:, :1]  # which keeps the digits of a faint spread
    values -= values.mean(axis=1, keepdims=True)
    means = class_means(values, rows)
    bound = chdtri(len(rows.counts) - 1, _CHANCE) / len(rows.index)
    return np.asarray(np.vecdot(means, means) > bound * np.vecdot(values, values))
