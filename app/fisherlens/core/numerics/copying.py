"""A copy of a table that is to differ from it in a few cells."""

import tempfile
from contextlib import suppress

import numpy as np

from fisherlens.core.numerics.arrays import Floats, blocks

MOST_COPIED = 2**24  # values, 128 MB. Such copies are too rare to refuse a large table for


def editable_copy(X: Floats) -> Floats:
    """That of a large table lies in a temporary file, and only its changed pages need memory."""
    if X.size > MOST_COPIED:
        with suppress(OSError), tempfile.TemporaryFile() as file:  # a full disk leaves memory
            file.writelines(X[block].tobytes() for block in blocks(*X.shape))
            file.flush()
            return np.asarray(np.memmap(file, X.dtype, mode="c", shape=X.shape))
    return np.array(X)
