"""Array types, and the array operations that several parts share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.intp]
type Booleans = NDArray[np.bool_]

BLOCK_VALUES = 2**18  # 2 MB: stays in cache, and is small beside any table whose size matters


def blocks(length: int, width: int, *, at_least: int = 1) -> Iterator[slice]:
    """Cuts `length` lines of `width` values into pieces.

    No table is then copied whole, and a long pass lets other threads run.
    """
    step = max(BLOCK_VALUES // max(width, 1), at_least)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def projection_blocks(n: int, W: Floats) -> Iterator[slice]:
    """A large W is read again for each block, so a block of a wide table has several rows."""
    return blocks(n, len(W), at_least=min(W.shape[1], 32))


def project(X: Floats, center: Floats, W: Floats, rows: Integers | None = None) -> Floats:
    """(X[rows] - center) W. Centring first keeps the digits of data far from the origin."""
    Y = np.empty((len(X if rows is None else rows), W.shape[1]))
    for block in projection_blocks(len(Y), W):
        np.matmul(X[block if rows is None else rows[block]] - center, W, out=Y[block])
    return Y


def sum_of_squares(X: Floats) -> float:
    """The quickest way to learn that no value is NaN, infinite or huge."""
    if X.flags.forc:
        values = X.ravel(order="K")
        return float(np.vdot(values, values))
    return sum(float(np.vdot(X[block], X[block])) for block in blocks(*X.shape))
