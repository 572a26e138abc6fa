"""Finding a fitted job's features in a new table."""

from collections.abc import Collection, Sequence

from fisherlens.core.errors import InvalidInput
from fisherlens.core.inputs import numbered_features
from fisherlens.core.wording import listed
from fisherlens.tables.cells import has_fractions, readings
from fisherlens.tables.columns import COORDINATE, EMPTY
from fisherlens.tables.grid import Grid
from fisherlens.tables.names import Names
from fisherlens.tables.transposing import transpose_hint
from fisherlens.tables.wording import counted


def match_names(names: Sequence[str], features: Sequence[str]) -> list[int | None]:
    """The position of each feature among the names."""
    exact = {name: j for j, name in enumerate(names)}
    if all(feature in exact for feature in features):
        return [exact[feature] for feature in features]
    # Features spelt alike, such as b and B, must not both take the one of them that is there.
    given, wanted = Names(names), Names(features)
    found = [given.find(feature) for feature in features]
    return [
        j if j is not None and wanted.find(names[j]) == i else None for i, j in enumerate(found)
    ]


def match_features(
    grid: Grid, features: Sequence[str], taken: Collection[int], reasons: dict[int, str]
) -> list[int]:
    """By name if both sides have names, and otherwise by position."""
    positions = _positions(features)
    if grid.header:
        found = match_names(grid.names, features)
        absent = [feature for feature, j in zip(features, found, strict=True) if j is None]
        if not absent:
            return [j for j in found if j is not None]
        nameless = positions is not None or grid.header == list(map(str, range(grid.width)))
        if not nameless or len(absent) < len(features):
            raise InvalidInput(
                "missing_features",
                f"The table lacks {counted(len(absent), 'feature')} of the job: {listed(absent)}. "
                f"Its {grid.column_noun}s are {listed(grid.names)}. Add or rename what is missing."
                + transpose_hint(grid),
            )
    return _by_position(grid, len(features), positions, taken, reasons)


def starts_with_names(grid: Grid, features: Sequence[str]) -> bool:
    """Whether the first row, read as data, is the job's names, which are numbers themselves."""
    if grid.header or grid.is_array or not grid.height or _positions(features) is not None:
        return False
    first = set(grid.values[0].tolist())
    return all(first.intersection(readings(name).values()) for name in features)


def _positions(features: Sequence[str]) -> list[int] | None:
    """The columns that the features had, if the job was fitted to a table with no header."""
    if tuple(features) == numbered_features(len(features)):
        return list(range(len(features)))
    if all(name.isascii() and name.isdigit() and len(name) < 10 for name in features):
        positions = [int(name) - 1 for name in features]
        # Wavelengths are numbers too, but they do not begin at the first few columns.
        return positions if 0 <= min(positions) < 10 else None
    return None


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
