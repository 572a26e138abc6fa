"""The columns that may group the rows, as keys that mean the same in every file."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from fisherlens.core.data.groups import NO_KEY, GroupKeys
from fisherlens.core.numerics.arrays import Integers
from fisherlens.tables.grid.grid import EXACT, Grid
from fisherlens.tables.roles.joining import Joined
from fisherlens.tables.roles.non_features import ID, non_features


def named_keys(grid: Grid, column: int, joined: Joined | None = None) -> GroupKeys:
    """Give `joined` if the grid is the file of labels."""
    keys = _keys(grid, column)
    if joined is not None:
        keys = _by_sample(keys, joined)
    return GroupKeys(columns=[grid.names[column]], values=keys[:, None], named=True)


def id_keys(grid: Grid, ids: Iterable[int], joined: Joined | None) -> GroupKeys | None:
    """Of the table's ids, and of those beside its labels. Any may repeat in another shard."""
    found = {grid.names[j]: _keys(grid, j) for j in ids}
    if joined is not None:
        other = joined.grid
        for j, reason in non_features(other, joined.taken).items():
            if reason == ID:
                found.setdefault(other.names[j], _by_sample(_keys(other, j), joined))
    if not found:
        return None
    return GroupKeys(columns=list(found), values=np.column_stack(list(found.values())), named=False)


def _by_sample(keys: Integers, joined: Joined) -> Integers:
    return np.append(keys, NO_KEY)[joined.rows]


def _keys(grid: Grid, column: int) -> Integers:
    """A number's key is its bits, so that 007, 7 and 7.0 are one id. A word's is its checksum.

    Keys are stored, and compared with those of later uploads: they must never change.
    """
    numbers = grid.values[:, column] + 0.0  # which makes 0 of -0, whose bits are NO_KEY
    keys = np.where(np.isnan(numbers), NO_KEY, numbers.view(np.int64))
    cells = grid.words.in_column(column)
    codes = grid.words.codes[cells]
    used = np.flatnonzero(np.bincount(codes))
    by_code = np.empty(len(grid.words.vocabulary), np.int64)
    by_code[used] = _checksums([grid.words.vocabulary[code] for code in used.tolist()])
    keys[grid.words.rows[cells]] = by_code[codes]
    long = np.flatnonzero(np.abs(numbers) >= EXACT)
    if len(long) and column in grid.verbatim:
        keys[long] = _checksums(grid.verbatim[column].gather(long).str.strip_chars().to_list())
    return keys


def _checksums(texts: Sequence[str]) -> Integers:
    """Two of 32 bits side by side, which is several times as quick as a hash of 64."""
    encoded = list(map(str.encode, texts))
    high = np.fromiter(map(zlib.crc32, encoded), np.int64, len(encoded))
    low = np.fromiter(map(zlib.adler32, encoded), np.int64, len(encoded))
    return high << 32 | low
