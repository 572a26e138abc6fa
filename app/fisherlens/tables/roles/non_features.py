"""Which columns are not features, and which of them names the rows."""

import re
from collections.abc import Collection

import numpy as np

from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.wording import quoted
from fisherlens.tables.grid.cells import has_fractions
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.names import is_id_name, is_label_name, is_serial_name, words_of
from fisherlens.tables.roles.coordinates import coordinates
from fisherlens.tables.roles.ids import ids_by_values

ID = "an id"
COUNTER = "a row counter"
TEXT = "text"
DATE = "a date or time"
EMPTY = "empty"
COORDINATE = "a map coordinate"
LABEL_COPY = "the label in another form"

_SAMPLE = 200  # cells that show what kind of text a column holds
_FEWEST_COUNTED = 10  # in fewer rows, a measurement may count up by chance
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{4}-\d\d|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4})([ T].*)?|\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
)
_QUANTITY = re.compile(r"[^\w\s]{0,2} ?\d+([.,]\d+){0,2}( \D{1,8}|[^\w\s]|[a-zµ°]{1,3})?")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|time ?stamp)( .*)?|time|system time (start|end)")


def non_features(
    grid: Grid, taken: Collection[int | None], y: Integers | None = None
) -> dict[int, str]:
    """Why each column that is no feature is none, apart from those `taken` for other uses."""
    reasons = dict.fromkeys(
        np.flatnonzero(grid.number_counts + grid.word_counts == 0).tolist(), EMPTY
    )
    if grid.is_array:  # whose words have been let in as categories
        return reasons | {j: TEXT for j in grid.nominal if j not in taken}
    for j in np.flatnonzero(grid.word_counts).tolist():
        if j not in taken and (reason := _text_reason(grid, j)):
            reasons[j] = reason
    reasons |= _bookkeeping(grid)
    left = set(range(grid.width)).difference(reasons, taken)
    texts = {j for j, reason in reasons.items() if reason == TEXT}
    ids = ids_by_values(grid, sorted(left | texts), _row_name_columns(grid), y)
    counters = _counters(grid, left, ids)
    places = coordinates(grid, left.difference(counters))
    reasons |= dict.fromkeys(texts.intersection(ids), ID)
    serials = left.intersection(ids).difference(counters, places)
    # Any of these is a fair feature if the table has no other.
    for found, reason in ((counters, COUNTER), (serials, ID), (places, COORDINATE)):
        if len(found) < len(left):
            reasons |= dict.fromkeys(found, reason)
            left.difference_update(found)
    return {j: reason for j, reason in sorted(reasons.items()) if j not in taken}


def id_column(grid: Grid, reasons: dict[int, str]) -> int | None:
    """The column that best names the rows: by its name, or text that never repeats, or any id."""
    for j, reason in reasons.items():
        if reason in (ID, COUNTER) and _is_called_an_id(grid, j):
            return j
    worded = [j for j, reason in reasons.items() if reason in (ID, TEXT) and grid.word_counts[j]]
    texts = [j for j in worded if j == 0 or grid.height > 2]
    for j in texts[:3]:
        if not is_label_name(grid.names[j]) and _never_repeats(grid, j):
            return j
    return next((j for j, reason in reasons.items() if reason in (ID, COUNTER)), None)


def _is_called_an_id(grid: Grid, column: int) -> bool:
    name = grid.header[column] if grid.header else ""
    return is_id_name(name) or bool(name and is_serial_name(name) and not grid.word_counts[column])


def holds_dates(grid: Grid, column: int) -> bool:
    texts = grid.words.texts(grid.strays(column)[:_SAMPLE])
    return 2 * sum(_DATE.fullmatch(text) is not None for text in texts) > len(texts)


def check_numbers(grid: Grid, columns: Integers) -> None:
    """Refuse the first word, or else the first infinity, in columns that are to be numbers."""
    if len(spoilt := columns[grid.word_counts[columns] > 0]):
        _refuse_stray(grid, int(spoilt[0]))
    if np.isfinite(grid.span).all():
        return
    for block in blocks(*grid.values.shape):
        infinite = np.isinf(grid.values[block])
        if infinite.any() and len(found := np.argwhere(infinite[:, columns])):
            place = grid.place(block.start + found[0, 0], columns[found[0, 1]])
            raise InvalidInput(
                "infinite_value",
                f"The number in {place} is infinite. Correct it, or treat it as a gap with "
                "`missing_values=inf,-inf`.",
            )


def _refuse_stray(grid: Grid, column: int) -> None:
    cell = grid.strays(column)[:1]
    text = grid.words.texts(cell)[0]
    place = grid.place(grid.words.rows[cell[0]], column)
    found = readings(text)
    if len(found) == 2:
        cause = f"may be {found['comma']:g} or {found['point']:g}"
    elif found:
        cause = "has another decimal mark than the rest of the table"
    else:
        raise InvalidInput(
            "not_a_number",
            f"{quoted(text)} in {place} is not a number. Correct it, add it to `missing_values`, "
            f"or leave the {grid.column_noun} out with `ignore`.{transpose_hint(grid)}",
        )
    detail = (
        f"{quoted(text)} in {place} {cause}. Set `decimal` to `point` or `comma`, or correct it."
    )
    raise InvalidInput("ambiguous_number", detail)


def _text_reason(grid: Grid, column: int) -> str | None:
    """None for a column of numbers that some words have spoilt, which must not go unnoticed."""
    if holds_dates(grid, column):
        return DATE
    if is_id_name(grid.names[column]) or (grid.transposed and column in grid.verbatim):
        return ID
    numbers = grid.number_counts[column]
    words = grid.word_counts[column]
    if numbers >= words:
        return None
    texts = grid.words.texts(grid.strays(column)[:_SAMPLE])
    quantities = [text for text in texts if readings(text) or _QUANTITY.fullmatch(text)]
    measured = numbers or len(set(quantities)) > 10 or any("," in q or "." in q for q in quantities)
    return None if measured and 10 * len(quantities) >= 9 * len(texts) else TEXT


def _never_repeats(grid: Grid, column: int) -> bool:
    first = grid.words.texts(grid.words.in_column(column)[:_SAMPLE])
    return len(set(first)) == len(first) and len(set(grid.texts(column))) == grid.height


def _numbers(grid: Grid, column: int) -> Floats:
    values = grid.values[:, column]
    return values[np.isfinite(values)]


def _are_whole(values: Floats) -> bool:
    return not has_fractions(values)


def _bookkeeping(grid: Grid) -> dict[int, str]:
    """Ids and dates that are numbers. A name is not enough: ID may be an inner diameter."""
    numeric = (grid.number_counts > 0) & (grid.word_counts == 0)
    unnamed = _row_name_columns(grid)
    reasons = {j: ID for j in range(unnamed) if numeric[j]}
    for j in grid.named(np.flatnonzero(numeric).tolist()):
        name = words_of(grid.names[j])
        if is_id_name(grid.names[j]) and _are_whole(_numbers(grid, j)):
            reasons[j] = ID
        elif _holds_yyyymmdd(grid, j) or (
            _DATE_NAME.fullmatch(name) and _are_dates(_numbers(grid, j), name)
        ):
            reasons[j] = DATE
    if len(filled := np.flatnonzero(grid.number_counts + grid.word_counts)):
        last = int(filled[-1])
        if numeric[last] and _last_is_id(grid, last):
            reasons[last] = ID
    return reasons


def _row_name_columns(grid: Grid) -> int:
    """R and pandas write row names first, under no name, and they may repeat or be any number."""
    count = next((j for j, name in enumerate(grid.header or ()) if name), 0)
    return count if 2 * count < grid.width and not grid.transposed else 0


def _last_is_id(grid: Grid, column: int) -> bool:
    """Row names moved to the end, where a measurement may have lost its name too."""
    if grid.transposed:
        return column in grid.verbatim  # it was the file's header
    if not grid.header or not column or grid.header[column] or not grid.header[column - 1]:
        return False
    values = _numbers(grid, column)
    # R calls the repeats of row 7 `7.1`, `7.2` and so on.
    from_r = np.isin(np.floor(values), values).all() and len(np.unique(values)) > 0.9 * len(values)
    return bool(_are_whole(values) or from_r)


def _holds_yyyymmdd(grid: Grid, column: int) -> bool:
    if grid.height < _FEWEST_COUNTED or not 19e6 < grid.values[0, column] < 21e6:
        return False
    years, rest = np.divmod(_numbers(grid, column), 10_000)
    months, days = np.divmod(rest, 100)
    valid = np.isin(months, range(1, 13)) & np.isin(days, range(1, 32))
    return bool((valid & (years >= 1900) & (years < 2100)).all())


def _are_dates(values: Floats, name: str) -> bool:
    """Spreadsheet days, 20240131 or Unix time, but not a day of the year or a duration."""
    return bool(len(values) and values.min() > (9e8 if name == "time" else 1e4))


def _counters(grid: Grid, left: set[int], ids: list[int]) -> list[int]:
    """Columns that rise in steps of 1, and ids that would if they were sorted."""
    if grid.height < _FEWEST_COUNTED:
        return []
    with np.errstate(all="ignore"):
        start = grid.values[:_FEWEST_COUNTED]
        rising = (np.diff(start, axis=0) == 1).all(axis=0) & (start[0] % 1 == 0)
        columns = {j: grid.values[:, j] for j in np.flatnonzero(rising).tolist() if j in left}
        columns |= {j: np.sort(grid.values[:, j]) for j in left.intersection(ids)}
        return [j for j, values in columns.items() if (np.diff(values) == 1).all()]
