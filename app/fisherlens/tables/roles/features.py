"""Finding a fitted job's features among a file's columns, not all of which are features."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from fisherlens.core.data.features import find_features, former_columns, match_names
from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import counted
from fisherlens.tables.grid.cells import has_fractions, is_gap
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.header import is_number
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.names import is_id_name, is_label_name
from fisherlens.tables.roles.non_features import COORDINATE, EMPTY
from fisherlens.tables.table import JobColumns

_LONGEST_TYPED_RUN = 16  # a row of data may be 1, 2, 3 and so on, but not for longer than this


def match_features(
    grid: Grid, like: JobColumns, taken: Collection[int], reasons: dict[int, str]
) -> list[int]:
    """By name if both sides have names, and otherwise by position."""
    try:
        found = find_features(like.features, grid.names, grid.repeated) if grid.header else None
    except InvalidInput as error:
        raise InvalidInput(
            error.code, error.detail + header_hint(grid) + transpose_hint(grid)
        ) from None
    return found or _by_position(grid, like, taken, reasons)


def check_header(grid: Grid, columns: Integers, features: Sequence[str]) -> None:
    """Refuse to take a row of data for the header of new rows, as it would get no answer."""
    if not (grid.header and grid.header_line):
        return
    cells = [grid.header[j].removeprefix("# ") for j in columns.tolist()]
    words = [cell for cell in cells if _may_be_name(cell)]
    all_are_different_words = len(set(words)) == len(cells)
    # A job whose table had no header calls its features 1, 2, 3, as a row of data may be too.
    names = words if former_columns(features) else [cell for cell in cells if cell]
    if not (
        all_are_different_words
        or any(place is not None for place in match_names(features, names))
        or any(is_id_name(cell) or is_label_name(cell) for cell in grid.header)
        or _counts_far(cells)
    ):
        raise InvalidInput(
            "ambiguous_header",
            f"Row {grid.header_line} may be data, or may name the columns. Set `header=true` if it "
            "names them, or else `header=false`.",
        )


def _may_be_name(cell: str) -> bool:
    """Not a number, a gap or a limit of detection such as `<0.1`."""
    return any(map(str.isalpha, cell)) and not (is_number(cell) or is_gap(cell) or cell[0] in "<>")


def _counts_far(cells: list[str]) -> bool:
    if len(cells) <= _LONGEST_TYPED_RUN or not all(map(str.isdecimal, cells)):
        return False
    return all(float(after) - float(before) == 1 for before, after in pairwise(cells))


def header_hint(grid: Grid) -> str:
    if not grid.header_line:
        return ""
    return f" Row {grid.header_line} was read as the names: if it is data, set `header=false`."


def starts_with_names(grid: Grid, features: Sequence[str]) -> bool:
    """Whether the first row, read as data, is the job's names, which are numbers themselves."""
    if grid.header or grid.is_array or not grid.height or former_columns(features):
        return False
    first = set(grid.values[0].tolist())
    return all(first.intersection(readings(name).values()) for name in features)


def _by_position(
    grid: Grid,
    like: JobColumns,
    taken: Collection[int],
    reasons: dict[int, str],
) -> list[int]:
    """Take the columns in order, but only where their number leaves no choice."""
    count = len(like.features)
    positions = former_columns(like.features)
    free = [j for j in range(grid.width) if j not in taken]
    if like.categories and len(free) == count:  # whose words are no sign of another kind of column
        return free
    worded = {positions[place] for place in like.categories} if positions else ()
    reasons = {j: reason for j, reason in reasons.items() if j not in worded}
    with_gaps = [j for j in free if reasons.get(j, EMPTY) in (EMPTY, COORDINATE)]
    numeric = [j for j in with_gaps if reasons.get(j) != EMPTY]
    as_fitted = positions is not None and set(with_gaps).issuperset(positions)
    # Beside a column of words, an empty one at the edge may be no feature, but a stray delimiter.
    # That gives no answer either way, unless it is imputed.
    doubtful = len(free) > count and EMPTY in (reasons.get(free[0]), reasons.get(free[-1]))
    if len(with_gaps) == count and not (doubtful and like.gaps.impute):
        return with_gaps
    if positions is not None and as_fitted and not grid.is_array and not grid.header:
        spare = set(range(grid.width)).difference(positions)
        if len(spare) > 1 or not _holds_measurements(grid, spare.pop()):
            return positions
    if len(numeric) == count and numeric[-1] - numeric[0] < count:
        return numeric
    if len(free) == count:
        return free  # one of them holds words, and will be refused by row and column
    raise InvalidInput(
        "missing_features",
        f"The job has {counted(count, 'feature')} and the table has "
        f"{counted(len(numeric), grid.column_noun)} of numbers, with no names to match them by. "
        "Give it a header, or say which to use with `features` or `ignore`." + transpose_hint(grid),
    )


def _holds_measurements(grid: Grid, column: int) -> bool:
    """If the one spare column does, it is not the label, and the others may have moved."""
    count = len(grid.levels(column).names)
    return has_fractions(grid.values[:, column]) or count > max(30, grid.height / 4)
