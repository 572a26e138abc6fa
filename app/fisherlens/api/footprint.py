"""How much memory an object holds."""

import gc
import sys
from enum import Enum
from typing import Any

import numpy as np


def footprint(value: Any) -> int:
    """Bytes, with all that it refers to. What is shared counts each time, so this errs high."""
    if isinstance(value, type | Enum):  # the program's own, and not the object's
        return 0
    if isinstance(value, np.ndarray):
        return value.nbytes
    size = sys.getsizeof(value)
    if isinstance(value, list) and value and isinstance(value[0], float):  # may be millions
        return size + len(value) * sys.getsizeof(value[0])
    return size + sum(footprint(part) for part in gc.get_referents(value))
