"""Groups that hold across shards. An id may repeat in the whole table though it does in no part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fisherlens.core.data.groups import NO_KEY, GroupKeys, choose_grouping
from fisherlens.core.data.names import folded
from fisherlens.core.data.sample import Sample
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import numbered, quoted

_UNMATCHED = (
    "A shard was stored with groups that cannot be matched with those of the others, so no row "
    "can be safely held out. Upload the shards again to get a held-out error."
)


class ShardGroups:
    """Gathers what each shard knows of its kept rows' groups."""

    def __init__(self) -> None:
        self._keys: list[GroupKeys | None] = []
        self._sizes: list[int] = []
        self._unkeyed: list[Integers] = []  # groups that a shard has numbered for itself

    def add(self, kept: Sample, keys: GroupKeys | None) -> None:
        self._keys.append(keys)
        self._sizes.append(len(kept.y))
        if keys is None and kept.groups is not None:
            self._unkeyed.append(kept.groups)

    def applied_to(self, stacked: Sample) -> tuple[Sample, list[str]]:
        """The shards' rows with their groups, and warnings of how those were found."""
        if self._unkeyed and len(self._sizes) == 1:
            return replace(stacked, groups=self._unkeyed[0]), []
        if self._unkeyed:  # any two rows may be of one group
            return replace(stacked, groups=np.zeros_like(stacked.y)), [_UNMATCHED]
        column, groups, warning = choose_grouping(self._joined(), stacked.y)
        warnings = [warning] if warning else []
        if column is not None:
            warnings += self._lacking(column)
        return replace(stacked, groups=groups), warnings

    def _joined(self) -> GroupKeys | None:
        """A column that is named for any shard holds for all. Otherwise, all their ids."""
        known = [keys for keys in self._keys if keys is not None]
        named = [keys for keys in known if keys.named]
        names = {folded(name): name for keys in named[:1] or known for name in keys.columns}
        if not names:
            return None
        columns = list(names.values())
        values = np.column_stack([self._stacked(column) for column in columns])
        return GroupKeys(columns=columns, values=values, named=bool(named))

    def _stacked(self, column: str) -> Integers:
        parts = zip(self._parts(column), self._sizes, strict=True)
        return np.concatenate([np.full(n, NO_KEY) if part is None else part for part, n in parts])

    def _parts(self, column: str) -> Sequence[Integers | None]:
        return [None if keys is None else _column_of(keys, column) for keys in self._keys]

    def _lacking(self, column: str) -> list[str]:
        numbers = [number for number, part in enumerate(self._parts(column), 1) if part is None]
        if not numbers:
            return []
        return [
            f"The rows of {numbered(numbers, 'shard')} are not grouped by {quoted(column)}, so the "
            "held-out error may flatter. Upload every shard with the same `group`."
        ]


def _column_of(keys: GroupKeys, column: str) -> Integers | None:
    if keys.named:
        return keys.values[:, 0]
    names = [folded(name) for name in keys.columns]
    return keys.values[:, names.index(folded(column))] if folded(column) in names else None
