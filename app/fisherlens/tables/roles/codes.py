"""Numbers that may stand for no data, which are asked about and never guessed.

A code is the least or the greatest value of its column. A long one such as -9999 is seldom a
measurement, and need only lie far from the rest. A short one such as -9 or 99 often is, so its
cells must also pile up beyond an empty stretch, where a real tail would thin out step by step.
"""

import math
from collections.abc import Iterator

import numpy as np

from fisherlens.core.data.numbers import number_text
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.options.lists import split_list
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import ReadOptions

_LONG_CODES = [
    *(-999, -999.9, -999.25, -9999, -9999.9, -99999, -999999, -32767, -32768, -(2**31), 1 - 2**31),
    *(9999, 99999, 999999, 32767, 65535, 2**31 - 1, 2**32 - 1, 1e20),
]
_SHORT_CODES = [
    *(-1, -7, -8, -9, -9.9, -88, -98, -99, -99.9, -99.99),
    *(9, 88, 98, 99, 99.9, 888, 998, 999, 999.9),
]
_LONG = NoData(tuple(map(str, _LONG_CODES))).numbers
_SHORT = NoData(tuple(map(str, _SHORT_CODES))).numbers

_FIRST_ROWS = 200  # which rule out nearly every column, at little cost
_NEIGHBOURS = 2  # surveys have codes this close together, such as 98 and 99, for kinds of no answer
_EDGE = 4  # values at the end of the real ones, whose spacing shows how long a step is there
_FEWEST_STEPS = 4  # from 5 to 9. Scales such as 1, 3, 9 take shorter leaps
_REMOTE = 10  # times the spread of the real values, where even a long tail has ended
_FEWEST_AGREEING = 1 / 4  # of the columns that end on a number. If fewer, the rest show it is real
_ODDS = 100  # against chance, before a table is refused
_GENOTYPES = (0, 1, 2)
_FEWEST_MARKERS = 10  # columns of genotypes. Fewer may be any scale from -1 to 2
_RARE = 1 / 8  # of the cells: half the share that -1 would have as one of four values


@np.errstate(over="ignore")  # a step between two tiny values may be all but zero
def check_codes(grid: Grid, columns: Integers, options: ReadOptions) -> None:
    """Ask about the first code that the user has not said is a measurement."""
    measured = split_list(options.measured_values)
    if "all" in measured:
        return
    doubtful = set(_LONG + _SHORT).difference(NoData(tuple(measured)).numbers)
    for ends, extreme in zip(grid.ends[:, columns], (np.fmin, np.fmax), strict=True):
        for code in sorted(doubtful.intersection(np.unique(ends).tolist())):
            ending = columns[ends == code]
            if code in _LONG:
                found = _with_long_code(grid, ending, code, outermost=code == extreme.reduce(ends))
            else:
                found = _with_short_code(grid, ending, code, columns)
            if (column := next(found, None)) is not None:
                raise _question(grid, column, code)


def _question(grid: Grid, column: int, code: float) -> InvalidInput:
    row = int((grid.values[:, column] == code).argmax())
    text = number_text(code)
    return InvalidInput(
        "missing_values",
        f"{text} in {grid.place(row, column)} is a usual code for no data, and stands apart from "
        f"the other values. Add {text} to `missing_values` or, if it is a measurement, to "
        "`measured_values`.",
    )


def _with_long_code(grid: Grid, ending: Integers, code: float, *, outermost: bool) -> Iterator[int]:
    for j in ending.tolist():
        values = grid.values[:, j]
        # Among thousands of columns with long tails, one may end on a code by chance.
        by_chance = np.count_nonzero(values == code) == 1 and not outermost
        others = values[(values != code) & ~np.isnan(values)]
        spread = np.ptp(others) if len(others) else 0
        # Measurements have long tails upwards far more often than downwards.
        far = spread and np.abs(others - code).min() > spread * (2 if code > 0 else 0.5)
        if far and not by_chance:
            yield j


def _with_short_code(grid: Grid, ending: Integers, code: float, table: Integers) -> Iterator[int]:
    """By the evidence of all the columns that end on the code together, or of any one."""
    if code == -1 and np.fmax.reduce(grid.ends[1, table]) == 1:
        return  # the table is scaled from -1 to 1
    if code == -1 and _are_genotypes(grid, ending, table):
        yield int(ending[0])
    head = _real(grid.values[:_FIRST_ROWS].take(ending, axis=1), code)
    apart = ending[~_is_near(np.fmin.reduce(head), np.fmax.reduce(head), code)]
    if len(apart) == len(ending):
        pooled = grid.values.take(ending, axis=1).ravel()
        # In a table of counts, other columns end on the way to the code.
        ends = grid.ends[int(code > 0), table]
        on_the_way = ends[(ends != code) & ((ends < code) == (code > 0))]
        views = (pooled, np.append(pooled, on_the_way))
        if all(_evidence(values, code) > math.log(_ODDS) for values in views):
            yield int(ending[0])
    evidence = np.array([_evidence(grid.values[:, j], code) for j in apart.tolist()])
    if np.count_nonzero(evidence) >= _FEWEST_AGREEING * len(ending):
        yield from apart[evidence > math.log(_ODDS * len(table))].tolist()


def _are_genotypes(grid: Grid, ending: Integers, table: Integers) -> bool:
    """Beside 0, -1 is the next value of a scale, unless it is rare among counts of an allele."""
    markers = ending[grid.ends[1, ending] <= _GENOTYPES[-1]]
    if len(markers) < _FEWEST_MARKERS or (grid.ends[0, table] == -2).any():
        return False
    head = grid.values[:_FIRST_ROWS].take(markers, axis=1)
    values = np.unique(head[head > -1])
    return np.array_equal(values, _GENOTYPES) and bool((head == -1).mean() < _RARE)


def _real(values: Floats, code: float) -> Floats:
    """With gaps for the code and its neighbours."""
    codes = [other for other in _SHORT if abs(other - code) <= _NEIGHBOURS]
    return np.where(np.isin(values, codes), np.nan, values)


def _is_near(least: Floats | float, most: Floats | float, code: float) -> Booleans:
    """Nearer to the real values than they are spread, and not set apart by its sign either."""
    near = np.maximum(least - code, code - most) < most - least
    if code > 0:
        return near
    return (near & (least < 0)) | (least <= code + 1)


def _evidence(values: Floats, code: float) -> float:
    """The logarithm of the odds against a real tail.

    A tail would be at least as likely to stop at each empty step on the way as at the code.
    """
    real = _real(values, code)
    real = real[~np.isnan(real)]
    count = np.count_nonzero(values == code)
    levels = np.unique(real)
    if len(levels) < 2 or count >= len(real) or _is_near(levels[0], levels[-1], code):
        return 0
    edge = levels[-_EDGE:] if code > 0 else levels[:_EDGE]
    step = np.diff(edge).max()
    if len(levels) < _EDGE and step > 1:
        return 0  # a few prices or doses, which may lie anywhere
    gap = np.abs(edge - code).min()
    only_negative = code < 0 <= levels[0]
    steps = gap / step * (2 if only_negative else 1)
    if steps < _FEWEST_STEPS:
        return 0
    # This far out, one cell is evidence by itself: the more so, the more values never go there.
    remote = gap >= (levels[-1] - levels[0]) * (1 if only_negative else _REMOTE)
    return float(count * math.log(steps) + remote * math.log(len(real)))
