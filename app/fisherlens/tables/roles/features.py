"""Finding a fitted job's features among a file's columns, not all of which are features."""

from collections.abc import Collection, Sequence

from fisherlens.core.data.features import find_features, former_columns
from fisherlens.core.errors import InvalidInput
from fisherlens.tables.grid.cells import has_fractions, readings
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.roles.non_features import COORDINATE, EMPTY
from fisherlens.tables.wording import counted


def match_features(
    grid: Grid, features: Sequence[str], taken: Collection[int], reasons: dict[int, str]
) -> list[int]:
    """By name if both sides have names, and otherwise by position."""
    try:
        found = find_features(features, grid.names, grid.repeated) if grid.header else None
    except InvalidInput as error:
        raise InvalidInput(error.code, error.detail + transpose_hint(grid)) from None
    return found or _by_position(grid, len(features), former_columns(features), taken, reasons)


def starts_with_names(grid: Grid, features: Sequence[str]) -> bool:
    """Whether the first row, read as data, is the job's names, which are numbers themselves."""
    if grid.header or grid.is_array or not grid.height or former_columns(features):
        return False
    first = set(grid.values[0].tolist())
    return all(first.intersection(readings(name).values()) for name in features)


def _by_position(
    grid: Grid,
    count: int,
    positions: list[int] | None,
    taken: Collection[int],
    reasons: dict[int, str],
) -> list[int]:
    """Take the columns in order, but only where their number leaves no choice."""
    free = [j for j in range(grid.width) if j not in taken]
    with_gaps = [j for j in free if reasons.get(j, EMPTY) in (EMPTY, COORDINATE)]
    numeric = [j for j in with_gaps if reasons.get(j) != EMPTY]
    as_fitted = positions is not None and set(with_gaps).issuperset(positions)
    if len(with_gaps) == count:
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
