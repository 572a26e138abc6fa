"""Labels that come in a file of their own."""

import re
from typing import NamedTuple

import numpy as np

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import listed, quoted
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.roles.label import Labels, guess_labels, labels_in

_WHOLE_NUMBER = re.compile(r"0*(\d+?)(\.0*)?")
_KEY_COLUMNS = 10  # the ids are looked for among the first columns


class Joined(NamedTuple):
    """The other columns of a file of labels, which may say whose each sample is."""

    grid: Grid
    rows: Integers  # for each row of the table, its row in that file, or -1
    taken: tuple[int | None, ...]  # the columns of the ids and of the labels


def join_labels(
    grid: Grid, ids: list[str] | None, other: Grid, label: str | None
) -> tuple[Labels, Joined | None]:
    """Give each row the label that `other` has for its id."""
    if other.width == 1:
        return _in_order(grid, other), None
    keys = [_key(text) for text in ids or ()]
    column = _key_column(grid, keys, other)
    if label:
        found = labels_in(other, other.lookup.one("label", label))
    else:
        found = labels_in(other, 1 - column) if other.width == 2 else guess_labels(other, {column})
    if found.name is None:
        detail = (
            f"Set `label` to the column of `labels` that holds the classes: {listed(other.names)}."
        )
        raise InvalidInput("ambiguous_label", detail)
    by_id: dict[str, int] = {}
    codes = found.levels.codes.tolist()
    for row, text in enumerate(other.texts(column)):
        if text and codes[by_id.setdefault(_key(text), row)] != codes[row]:
            detail = f"`labels` gives the id {quoted(text)} two different labels. Keep one of them."
            raise InvalidInput("unmatched_labels", detail)
    rows = np.array([by_id.get(key, -1) for key in keys], np.intp)
    levels = Levels(np.append(found.levels.codes, UNLABELLED)[rows], found.levels.names)
    labels = Labels(levels, found.name, warnings=found.warnings)
    return labels, Joined(other, rows, (column, found.column))


def _in_order(grid: Grid, other: Grid) -> Labels:
    if other.height != grid.height:
        raise InvalidInput(
            "unmatched_labels",
            f"`labels` has {other.height:,} rows for {grid.height:,} samples, and no ids to match "
            "them by. Give it a column of sample ids.",
        )
    warning = "`labels` has no ids, so its rows were matched to the samples in order."
    return Labels(other.levels(0), other.names[0], warnings=[warning])


def _key(text: str) -> str:
    """A spreadsheet may have turned 007 into 7 in one file and into 7.0 in the other."""
    number = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
    return number[1] if number else text


def _key_column(grid: Grid, keys: list[str], other: Grid) -> int:
    columns = [set(map(_key, other.texts(j))) for j in range(min(other.width, _KEY_COLUMNS))]
    wanted = set(keys) - {""}
    best = max(range(len(columns)), key=lambda j: len(columns[j] & wanted))
    if columns[best] & wanted:
        return best
    names = {_key(name) for name in grid.header or ()}
    if not grid.transposed and any(len(column & names) > 1 for column in columns):
        remedy = "They name its columns: if each sample is a column, set `transpose=true`."
    elif keys:
        remedy = f"Use the same ids in both files; the table has {listed(keys)}."
    else:
        remedy = "The table has no ids: give it a column named `id`."
    detail = f"The ids in `labels` match none of the table's rows. {remedy}"
    raise InvalidInput("unmatched_labels", detail)
