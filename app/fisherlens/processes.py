"""What the service asks of the operating system about its processes."""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LIBC = ctypes.CDLL(None)


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def reuse_freed_memory() -> None:
    """glibc hands each large buffer back to the system, and faulting in the next costs more than
    projecting the rows in it. This has it keep a few dozen megabytes."""
    if sys.platform == "linux" and hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)


def die_with_parent() -> None:
    """Call in a child. Only Linux can promise this; elsewhere an orphan runs to its end."""
    if sys.platform == "linux":
        _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
