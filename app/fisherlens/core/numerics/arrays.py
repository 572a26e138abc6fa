"""Array types, and the array operations that several parts share."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
Booleans: TypeAlias = NDArray[np.bool_]

BLOCK_VALUES = 2**18  # 2 MB: stays in cache, and is small beside any table whose size matters


def blocks(length: int, width: int, *, at_least: int = 1) -> Iterator[slice]:
    """Cuts `length` lines of `width` values into pieces, so that no table is copied whole."""
    step = max(BLOCK_VALUES // max(width, 1), at_least)
    return (slice(start, start + step) for start in range(0, length, step))


def project(X: Floats, center: Floats, W: Floats, rows: Integers | None = None) -> Floats:
    """(X[rows] - center) W. Centring first keeps the digits of data far from the origin."""
    Y = np.empty((len(X if rows is None else rows), W.shape[1]))
    for block in blocks(len(Y), X.shape[1], at_least=min(W.shape[1], 32)):
        np.matmul(X[block if rows is None else rows[block]] - center, W, out=Y[block])
    return Y


def softmax(scores: Floats) -> Floats:
    """Each row's exponentials, scaled to sum to 1."""
    shares: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
