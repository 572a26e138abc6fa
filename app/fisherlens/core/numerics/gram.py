"""Sums of outer products, which are nearly all the work of fitting a large table."""

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.numerics.arrays import Floats

_EXACT = 2**24  # single precision holds every whole number below this
_WORTHWHILE = 128  # features; with fewer, checking the values costs more than it saves
_PIECE = 256  # rows: so many squares of bytes are sure to be exact
_MOST_PIECES = 8


class Products:
    """Adds V'V to `total` for each block V. Call `flush` after the last.

    Small whole numbers, such as pixels and counts, are multiplied in single precision at twice the
    speed. No digit is lost, as no partial sum can exceed the largest column's sum of squares.
    """

    def __init__(self, total: Floats) -> None:
        self.total = total
        self.whole = len(total) >= _WORTHWHILE
        self.waiting: list[NDArray[np.float32]] = []
        self.squares = np.zeros(len(total))

    def add(self, values: Floats) -> None:
        if self.whole and not self._defer(values):
            self.whole = False
        if not self.whole:
            self.total += values.T @ values

    def _defer(self, values: Floats) -> bool:
        single = values.astype(np.float32)
        if not np.array_equal(np.rint(single, out=single), values):
            return False
        pieces = np.split(single, range(_PIECE, len(single), _PIECE))
        sums = [np.einsum("nd,nd->d", piece, piece) for piece in pieces]
        if not np.max(sums) < _EXACT:
            return False
        for piece, squares in zip(pieces, sums, strict=True):
            if (self.squares + squares).max() >= _EXACT or len(self.waiting) == _MOST_PIECES:
                self.flush()
            self.waiting.append(piece)
            self.squares += squares
        return True

    def flush(self) -> None:
        if self.waiting:
            values = np.concatenate(self.waiting)
            self.total += values.T @ values
            self.waiting = []
            self.squares[:] = 0
