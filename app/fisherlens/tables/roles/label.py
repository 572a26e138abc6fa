"""Which column is the label, and whether its values are classes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from fisherlens.core.data.labels import is_id_or_measurement, not_classes
from fisherlens.core.data.numbers import readings
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import listed, quoted
from fisherlens.tables.grid.cells import has_fractions
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.names import LABEL_NAMES, is_label_name
from fisherlens.tables.roles.coordinates import coordinates
from fisherlens.tables.roles.non_features import holds_dates

_FEW = 20  # a column of whole numbers with more values than this is taken for a measurement
_FIRST_ROWS = 256
_MOST_CANDIDATES = 8


@dataclass(frozen=True)
class Labels:
    levels: Levels
    name: str | None = None
    column: int | None = None  # None if the labels came from elsewhere
    guessed: bool = False
    warnings: list[str] = field(default_factory=list)


def no_labels(grid: Grid, *warnings: str) -> Labels:
    return Labels(Levels(np.full(grid.height, UNLABELLED), []), warnings=list(warnings))


def labels_in(grid: Grid, column: int, *, guessed: bool = False) -> Labels:
    return Labels(grid.levels(column), grid.names[column], column, guessed)


def guess_labels(grid: Grid, taken: Collection[int]) -> Labels:
    """The column with a usual name, or else the only one that looks like classes."""
    taken = {*taken, *coordinates(grid, range(grid.width))}
    usual = [j for j, name in enumerate(grid.names) if is_label_name(name) and j not in taken]
    named = [labels_in(grid, j, guessed=True) for j in usual]
    found = [labels for labels in named if _suits_its_name(grid, labels)]
    if len(found) == 1:
        return found[0]
    if not found:
        for labels in named:
            if (labels.name or "").lower() in LABEL_NAMES:
                check_classes(grid, labels)
                if not labels.levels.names:
                    return no_labels(grid, f"The {_called(grid, labels)} is empty.")
        found = list(islice(_candidates(grid, taken), _MOST_CANDIDATES + 1))
    if len(found) > 1:
        names = listed(labels.name or "" for labels in found[:_MOST_CANDIDATES])
        more = " and more" if len(found) > _MOST_CANDIDATES else ""
        raise InvalidInput(
            "ambiguous_label",
            f"Several {grid.column_noun}s could be the label: {names}{more}. Set `label` to one of "
            f"them, or to `none` if there are no labels.{transpose_hint(grid)}",
        )
    if not found:
        return no_labels(
            grid,
            f"No {grid.column_noun} looks like classes, so the table was read as unlabelled. "
            f"If it has labels, set `label`.{transpose_hint(grid)}",
        )
    found[0].warnings.append(
        f"The {_called(grid, found[0])} was taken as the label, being the only one that looks like "
        "classes. If it is not, set `label`."
    )
    return found[0]


def check_classes(grid: Grid, labels: Labels) -> None:
    """Refuse ids and measurements, which would give nearly every row a class of its own."""
    if _are_too_many(labels.levels):
        remedy = f"Set `label` to the {grid.column_noun} that holds the classes."
        raise not_classes(
            labels.levels.counts(),
            len(labels.levels.codes),
            f"The label {quoted(labels.name)}",
            remedy + transpose_hint(grid),
        )


def _are_too_many(levels: Levels) -> bool:
    """Two rows may well be a test of two classes."""
    return len(levels.names) > 2 and is_id_or_measurement(levels.counts(), len(levels.codes))


def check_last_label(grid: Grid, labels: Labels) -> None:
    """A file cut off inside its last cell has nothing wrong with it but a class of one row."""
    codes, names = labels.levels
    if not grid.open_ended or labels.column != grid.width - 1 or codes[-1] == UNLABELLED:
        return
    last = names[codes[-1]]
    longer = [name for name in names if name.startswith(last) and name[len(last) :][:1].isalpha()]
    if longer and np.count_nonzero(codes == codes[-1]) == 1:
        raise InvalidInput(
            "damaged_file",
            f"The file seems cut short: it stops at {quoted(last)} in "
            f"{grid.place(grid.height - 1, labels.column)}, where other rows have "
            f"{quoted(longer[0])}. Upload it again or, if it is whole, end its last line.",
        )


def _called(grid: Grid, labels: Labels) -> str:
    return f"{grid.column_noun} {quoted(labels.name)}"


def _holds_whole_numbers(grid: Grid, column: int) -> bool:
    return not has_fractions(grid.values[:, column])


def _are_codes(levels: Levels) -> bool:
    """0, 1, 2 and so on, or the same from 1."""
    count = len(levels.names)
    return (levels.names[0], levels.names[-1]) in (("0", str(count - 1)), ("1", str(count)))


def _suits_its_name(grid: Grid, labels: Labels) -> bool:
    assert labels.column is not None
    count = len(labels.levels.names)
    name = grid.names[labels.column].lower()
    if not count or _are_too_many(labels.levels):
        return False
    if grid.word_counts[labels.column]:
        return True
    whole = _holds_whole_numbers(grid, labels.column)
    if name in LABEL_NAMES:
        return whole or count <= min(_FEW, grid.height / 2)
    x = grid.lookup.find("x") if name == "y" and grid.width > 2 else None
    if x is not None and next(_candidates(grid, {x, labels.column}), None):
        return False  # beside x it is an axis, unless nothing else could be the label
    return whole and (count <= _FEW or (_are_codes(labels.levels) and 2 * count <= grid.height))


def _candidates(grid: Grid, taken: Collection[int]) -> Iterator[Labels]:
    ends = {0, grid.width - 1}
    numeric = np.flatnonzero((grid.word_counts == 0) & (grid.number_counts > 0))
    first = grid.values[:_FIRST_ROWS].take(numeric, axis=1)
    whole = ~(np.floor(first) < first).any(axis=0)
    ordered = np.sort(first[:, whole], axis=0)
    changes = (ordered[1:] > ordered[:-1]).sum(axis=0)
    few = numeric[whole][changes < min(_FEW, grid.height // 2 + 1)].tolist()
    textual = np.flatnonzero(grid.word_counts).tolist()
    # The likeliest come first, since only the first few are listed.
    outer = sorted(ends.intersection([*textual, *numeric[whole].tolist()]))
    for j in dict.fromkeys([*outer, *textual, *few]):
        if j not in taken and _looks_like_classes(grid, j, at_end=j in ends):
            yield labels_in(grid, j, guessed=True)


def _looks_like_classes(grid: Grid, column: int, *, at_end: bool) -> bool:
    levels = grid.levels(column)
    count = len(levels.names)
    filled = np.count_nonzero(levels.codes != UNLABELLED)
    if count < 2:
        return False
    if grid.word_counts[column] > grid.number_counts[column]:
        repeats = 2 * count <= filled or count < filled <= 10
        misread = readings(levels.names[-1])  # numbers with the other decimal mark
        return bool(repeats) and not misread and not holds_dates(grid, column)
    if 2 * count > filled or not _holds_whole_numbers(grid, column):
        return False
    return count <= _FEW or (at_end and _are_codes(levels))
