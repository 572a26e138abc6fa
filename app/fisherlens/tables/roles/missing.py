"""Where a table's gaps are, and which rows or features they cost. Nothing is filled in here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.steps.no_data import FLOAT32_END, NoData
from fisherlens.core.numerics.arrays import Booleans, Integers, blocks
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import counted, left_out_rows, listed, quoted
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.options import ReadOptions
from fisherlens.tables.table import JobColumns

_CHOICES = "Set `missing` to `drop_rows`, `drop_features` or `impute`."


class Kept(NamedTuple):
    rows: Integers
    columns: Integers
    left_out: str | None = None  # the warning that lists the other rows
    incomplete: Integers | None = None  # those rows, if any of them holds a number
    warnings: Sequence[str] = ()  # of the features


def blank_codes(grid: Grid, options: ReadOptions) -> Grid:
    """Turn codes for no data into gaps, by the step that a model does it with."""
    no_data = NoData(tuple(split_list(options.missing_values)))
    if not no_data.numbers and max(-grid.span[0], grid.span[1]) < FLOAT32_END:
        return grid
    for block in blocks(*grid.values.shape):
        values = grid.values[block]
        values[no_data.find(values)] = np.nan
    return replace(grid)  # which counts its numbers afresh


def resolve_gaps(
    grid: Grid,
    columns: Integers,
    nominal: Booleans,
    labels: Levels,
    choice: str | None,
    like: JobColumns | None,
) -> Kept:
    """Drop incomplete rows or features, or keep them to be filled. Ask before losing much.

    In the columns that are `nominal`, a gap is a level.
    """
    fixed_features = like is not None
    rows = np.arange(grid.height)
    gappy = columns[(grid.number_counts[columns] < grid.height) & ~nominal]
    if not len(gappy):
        return Kept(rows, columns)
    gaps = np.empty(grid.height, np.intp)
    for block in blocks(*grid.values.shape):
        gaps[block] = np.isnan(grid.values[block].take(gappy, axis=1)).sum(axis=1)
    wide = len(columns) > grid.height and not fixed_features
    action = choice or ("drop_features" if wide else "drop_rows")
    if action == "drop_features" and fixed_features:
        detail = "The job needs all of its features. Set `missing` to `drop_rows` or `impute`."
        raise InvalidInput("invalid_option", detail)
    # A row with no value at all is of no use whatever the choice.
    dropped = gaps > 0 if action == "drop_rows" else gaps == len(columns)
    if choice is None and not fixed_features:
        _check_rows_left(grid, gappy, labels, dropped)
    if dropped.all():
        raise InvalidInput("missing_values", f"Every {grid.row_noun} has a gap. {_CHOICES}")
    partial = (gaps[dropped] < len(columns)).any()
    left_out = next(iter(left_out_rows(grid.lines[dropped], grid.row_noun)), None)
    kept = Kept(rows[~dropped], columns, left_out, rows[dropped] if partial else None)
    gappy = (
        gappy[grid.number_counts[gappy] < len(kept.rows)] if action != "drop_rows" else gappy[:0]
    )
    if not len(gappy):
        return kept
    if action == "impute":
        if not (like and like.gaps.impute):  # which has means of its own
            _check_values_left(grid, gappy)
        count = counted(int(gaps[~dropped].sum()), "missing value")
        names = listed(grid.names[j] for j in gappy)
        return kept._replace(warnings=[f"Imputing stands in for {count}, in {names}."])
    return _without_features(grid, kept, gappy, chosen=choice is not None)


def _check_rows_left(
    grid: Grid, gappy: Integers, labels: Levels, dropped: NDArray[np.bool_]
) -> None:
    labelled = labels.codes != UNLABELLED
    sizes = np.bincount(labels.codes[labelled], minlength=len(labels.names))
    losses = np.bincount(labels.codes[labelled & dropped], minlength=len(labels.names))
    if len(hurt := np.flatnonzero(2 * losses > sizes)):
        lost = losses[hurt[0]]
        size = int(sizes[hurt[0]])
        whose = f"class {quoted(labels.names[hurt[0]])}"
    elif 2 * dropped.sum() > grid.height:
        lost = dropped.sum()
        size = grid.height
        whose = "the table"
    else:
        return
    worst = gappy[np.argsort(grid.number_counts[gappy], kind="stable")]
    raise InvalidInput(
        "missing_values",
        f"Leaving out incomplete samples would cost {lost:,} of the {size:,} in {whose}. "
        f"The gaps are in {listed(grid.names[j] for j in worst)}. {_CHOICES}",
    )


def _without_features(grid: Grid, kept: Kept, gappy: Integers, *, chosen: bool) -> Kept:
    names = listed(grid.names[j] for j in gappy)
    if len(gappy) == len(kept.columns) or (2 * len(gappy) > len(kept.columns) and not chosen):
        raise InvalidInput(
            "missing_values",
            f"Leaving out incomplete features would cost {len(gappy):,} of the "
            f"{len(kept.columns):,}: {names}. {_CHOICES}",
        )
    warning = f"Left out {counted(len(gappy), 'feature')} with missing values: {names}."
    columns = kept.columns[~np.isin(kept.columns, gappy)]
    return Kept(kept.rows, columns, kept.left_out, warnings=[warning])


def _check_values_left(grid: Grid, gappy: Integers) -> None:
    if len(empty := gappy[grid.number_counts[gappy] == 0]):
        detail = f"{quoted(grid.names[empty[0]])} has no values to impute from. Leave it out."
        raise InvalidInput("missing_values", detail)
