"""Which rows are held out together: those that share a value of a named column, or of an id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import counted, listed, quoted

NO_KEY = np.iinfo(np.int64).min  # of a row whose id is a gap

_FEWEST_REPEATS = 0.01  # of the rows. Fewer are slips, and cannot move an error far
_ENOUGH_GROUPS = 5  # one for each of the usual folds
_SPLIT_BY_SLIPS = 1.1  # parts for each group, up to which it still lies within a wider one


@dataclass(frozen=True, kw_only=True)
class GroupKeys:
    """The columns that may group a table's rows. A value has the same key in every table."""

    columns: Sequence[str]
    values: Integers  # (n, columns)
    named: bool  # the one column is the user's choice; otherwise they are the table's ids

    def take(self, rows: Integers) -> Self:
        return replace(self, values=self.values[rows])


class Grouping(NamedTuple):
    column: str | None = None
    groups: Integers | None = None  # for each row
    warning: str | None = None  # of a choice that the user has not made


def number_groups(keys: Integers) -> Integers:
    """From 0, in the order of their first rows. A row with no key is in a group of its own."""
    known = keys != NO_KEY
    _, firsts, places = np.unique(keys[known], return_index=True, return_inverse=True)
    groups = np.empty(len(keys), np.intp)
    groups[known] = np.argsort(np.argsort(firsts))[places]
    groups[~known] = len(firsts) + np.arange(np.count_nonzero(~known))
    return groups


def tells_class(values: NDArray[Any], y: Integers) -> bool:
    """Whether there are several classes, and rows that share a value share their class."""
    labelled = y != UNLABELLED
    y = y[labelled]
    distinct, places = np.unique(values[labelled], return_inverse=True)
    classes = np.empty(len(distinct), y.dtype)
    classes[places] = y
    return bool((classes != classes[:1]).any() and (classes[places] == y).all())


def choose_grouping(keys: GroupKeys | None, y: Integers) -> Grouping:
    """By the named column, or else by an id that repeats and leaves rows to hold out."""
    if keys is None:
        return Grouping()
    if keys.named:
        return Grouping(keys.columns[0], number_groups(keys.values[:, 0]))
    labelled = y != UNLABELLED
    repeating = [
        _Id(column, number_groups(values), y[labelled])
        for column, values in zip(keys.columns, keys.values[labelled].T, strict=True)
        if _repeats(values)
    ]
    if not repeating:
        return Grouping()
    usable = [each for each in repeating if each.leaves_classes_to_hold_out()]
    if not usable:
        warning = (
            f"The id {listed(each.column for each in repeating)} repeats, but most classes have "
            "only one value of it, so it is not used as the `group`. The held-out error holds for "
            "new rows with these ids, and may flatter for others."
        )
        return Grouping(warning=warning)
    chosen = _subject(usable)
    others = [each.column for each in usable if each is not chosen]
    warning = (
        f"The id {quoted(chosen.column)} repeats, so each of its "
        f"{counted(chosen.count, 'group')} of rows is held out whole in cross-validation. "
        f"Set `group` to {listed(others) or 'another column'} to change that, or `group=none` to "
        "turn it off."
    )
    values = keys.values[:, keys.columns.index(chosen.column)]
    groups = chosen.groups if labelled.all() else number_groups(values)
    return Grouping(chosen.column, groups, warning)


def _repeats(keys: Integers) -> bool:
    ordered = np.sort(keys[keys != NO_KEY])
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]) > _FEWEST_REPEATS * len(keys))


class _Id:
    """A column of ids that repeat, in the labelled rows."""

    def __init__(self, column: str, groups: Integers, y: Integers) -> None:
        self.column = column
        self.groups = groups
        self.count = int(groups.max()) + 1
        self._y = y

    @cached_property
    def tells_class(self) -> bool:
        return tells_class(self.groups, self._y)

    @property
    def mostly_repeats(self) -> bool:
        return bool((np.bincount(self.groups)[self.groups] > 1).mean() > 1 / 2)

    def leaves_classes_to_hold_out(self) -> bool:
        """Half of the classes, or of the rows. A class that lies in one group is never held out."""
        sizes = np.bincount(self._y)
        one_of_each = np.zeros(len(sizes), np.intp)
        one_of_each[self._y] = self.groups
        spread = np.bincount(self._y, self.groups != one_of_each[self._y]) > 0
        of_classes = spread.sum() / np.count_nonzero(sizes)
        of_rows = sizes[spread].sum() / sizes.sum()
        return bool(max(of_classes, of_rows) >= 1 / 2)

    def lies_within(self, other: Self) -> bool:
        parts = np.unique(self.groups * other.count + other.groups)
        return len(parts) <= _SPLIT_BY_SLIPS * self.count


def _subject(ids: list[_Id]) -> _Id:
    """The id whose rows a fit could best learn by heart, or the widest one that holds it.

    So a patient wins over the visits 1, 2 and 3 that all patients share, and over the
    patient's own samples.
    """
    if len(ids) == 1:
        return ids[0]
    best = max(ids, key=lambda each: (each.mostly_repeats, each.tells_class, each.count))
    wider = [
        each
        for each in ids
        if (each.count >= _ENOUGH_GROUPS or each.tells_class) and best.lies_within(each)
    ]
    return min([best, *wider], key=lambda each: each.count)
