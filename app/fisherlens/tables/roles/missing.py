"""What to do about missing values."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.wording import listed
from fisherlens.tables.grid.cells import number_text, readings
from fisherlens.tables.grid.grid import Grid, Levels, row_blocks, span
from fisherlens.tables.options import ReadOptions, split_list
from fisherlens.tables.wording import counted, left_out_rows, quoted

_CHOICES = "Set `missing` to `drop_rows`, `drop_features` or `impute`."
# Rasters mark nodata with the end of float32 or float64, and exports round it in many ways.
_FLOAT32_END = 3.4e38
_FLOAT64_END = 1.79e308
# 99, -99 and 999 are left out: they are too often measurements.
_USUAL_CODES = [
    *(-999, -999.9, -999.25, -9999, -9999.9, -99999, -999999, -32767, -32768, -(2**31), 1 - 2**31),
    *(9999, 99999, 999999, 32767, 65535, 2**31 - 1, 2**32 - 1, 1e20),
]


class Kept(NamedTuple):
    rows: Integers
    columns: Integers
    warnings: list[str]
    incomplete: Integers | None = None  # the dropped rows, if any of them holds a number


def blank_codes(grid: Grid, options: ReadOptions) -> Grid:
    """Turn nodata and the numbers among `missing_values` into gaps, however they are spelt."""
    codes = _codes(options.missing_values)
    if not codes and not _reaches_nodata(*grid.span):
        return grid
    for block in row_blocks(grid.values.shape):
        values = grid.values[block]
        values[_are_codes(values, codes)] = np.nan
    return replace(grid)  # which counts its numbers afresh


def blank_array(X: Floats, missing_values: str | None) -> Floats:
    """The same for a matrix, which is copied only if it holds any."""
    codes = _codes(missing_values) if missing_values else []
    if not codes and not _reaches_nodata(*span(X)):
        return X
    found = _are_codes(X, codes)
    return np.where(found, np.nan, X) if found.any() else X


def _codes(missing_values: str | None) -> list[float]:
    infinities = {"inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
    codes = [
        infinities.get(item.lower()) or readings(item).get("point")
        for item in split_list(missing_values)
    ]
    return _in_both_precisions([code for code in codes if code is not None])


def _in_both_precisions(codes: list[float]) -> list[float]:
    """-999.9 comes out of a float32 raster as -999.9000244140625."""
    return list({*codes, *(float(np.float32(code)) for code in codes if abs(code) < _FLOAT32_END)})


def _reaches_nodata(least: float, greatest: float) -> bool:
    return max(-least, greatest) >= _FLOAT32_END


def _are_codes(values: Floats, codes: list[float]) -> NDArray[np.bool_]:
    found = np.isin(values, codes)
    if _reaches_nodata(*span(values)):
        sizes = np.abs(values)
        found |= (sizes >= _FLOAT32_END) & (sizes < 1.001 * _FLOAT32_END)
        found |= (sizes >= _FLOAT64_END) & (sizes < np.inf)
    return found


def check_nodata(grid: Grid, columns: Integers, options: ReadOptions) -> None:
    """Ask about a usual code that lies far from all the other values of its column."""
    codes = [
        code for code in _in_both_precisions(_USUAL_CODES) if grid.span[0] <= code <= grid.span[1]
    ]
    if not codes or options.missing_values == "NA":
        return
    for extreme in (np.fmin, np.fmax):
        ends = _column_ends(grid.values, extreme)[columns]
        for j in np.flatnonzero(np.isin(ends, codes)):
            values = grid.values[:, columns[j]]
            rows = np.flatnonzero(values == ends[j])
            # Among thousands of columns with long tails, one may end on a code by chance.
            by_chance = len(rows) == 1 and ends[j] != extreme.reduce(ends)
            if not by_chance and _lies_apart(ends[j], values):
                code = number_text(float(ends[j]))
                raise InvalidInput(
                    "missing_values",
                    f"{code} in {grid.place(rows[0], columns[j])} is a usual code for no data, and "
                    f"far from the other values. Add {code} to `missing_values` or, if it is a "
                    "measurement, set `missing_values=NA`.",
                )


def _column_ends(values: Floats, extreme: np.ufunc) -> Floats:
    """numpy is slow over short rows, so many are first laid side by side."""
    height, width = values.shape
    run = min(height, max(1, 1024 // width))
    whole = height - height % run
    ends = extreme.reduce(values[:whole].reshape(-1, run * width)).reshape(run, width)
    return np.asarray(extreme.reduce(np.vstack([ends, values[whole:]])))


def _lies_apart(code: float, values: Floats) -> bool:
    others = values[(values != code) & ~np.isnan(values)]
    spread = np.ptp(others) if len(others) else 0
    # Measurements have long tails upwards far more often than downwards.
    return bool(spread and np.abs(others - code).min() > spread * (2 if code > 0 else 0.5))


def resolve_gaps(
    grid: Grid, columns: Integers, labels: Levels, choice: str | None, *, fixed_features: bool
) -> Kept:
    """Drop incomplete rows or features, or fill them in; but never lose much unless told to."""
    rows = np.arange(grid.height)
    gappy = columns[grid.number_counts[columns] < grid.height]
    if not len(gappy):
        return Kept(rows, columns, [])
    gaps = np.empty(grid.height, np.intp)
    for block in row_blocks(grid.values.shape):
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
    warnings = left_out_rows(grid.lines[dropped], grid.row_noun)
    kept = Kept(rows[~dropped], columns, warnings, rows[dropped] if partial else None)
    gappy = (
        gappy[grid.number_counts[gappy] < len(kept.rows)] if action != "drop_rows" else gappy[:0]
    )
    if not len(gappy):
        return kept
    if action == "impute":
        return kept._replace(
            warnings=kept.warnings + _impute(grid, gappy, int(gaps[~dropped].sum()))
        )
    return _without_features(grid, kept, gappy, chosen=choice is not None)


def _check_rows_left(
    grid: Grid, gappy: Integers, labels: Levels, dropped: NDArray[np.bool_]
) -> None:
    labelled = labels.codes != UNLABELLED
    sizes = np.bincount(labels.codes[labelled], minlength=len(labels.names))
    losses = np.bincount(labels.codes[labelled & dropped], minlength=len(labels.names))
    if len(hurt := np.flatnonzero(2 * losses > sizes)):
        lost = losses[hurt[0]]
        size = sizes[hurt[0]]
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
    return Kept(kept.rows, kept.columns[~np.isin(kept.columns, gappy)], [*kept.warnings, warning])


def _impute(grid: Grid, gappy: Integers, count: int) -> list[str]:
    """The mean of all rows, since a class's own mean would carry the label into validation."""
    counts = grid.number_counts[gappy]
    if not counts.all():
        name = quoted(grid.names[gappy[counts.argmin()]])
        raise InvalidInput("missing_values", f"{name} has no values to impute from. Leave it out.")
    blocks = list(row_blocks(grid.values.shape))
    means = sum(np.nansum(grid.values[block, gappy] / counts, axis=0) for block in blocks)
    for block in blocks:
        values = grid.values[block, gappy]
        grid.values[block, gappy] = np.where(np.isnan(values), means, values)
    names = listed(grid.names[j] for j in gappy)
    return [f"Filled {counted(count, 'missing value')} with the feature's mean, in {names}."]
