"""How much memory an object holds."""

import gc
import sys
from enum import Enum
from typing import Any

import numpy as np

_FLOAT_BYTES = 32  # as the allocator rounds it


def footprint(root: Any) -> int:
    """Bytes, with all that it refers to."""
    size = 0
    seen = set()
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, type | Enum):  # which are the program's own
            continue
        size += value.nbytes if isinstance(value, np.ndarray) else sys.getsizeof(value)
        if not isinstance(value, str):  # too many to remember, and seldom shared
            seen.add(id(value))
        if isinstance(value, list) and value and isinstance(value[0], float):  # may be millions
            size += len(value) * _FLOAT_BYTES
        else:
            waiting += gc.get_referents(value)
    return size
