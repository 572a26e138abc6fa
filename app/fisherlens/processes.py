"""What the service asks of the operating system about its processes."""

import ctypes
import math
import os
import resource
import signal
import sys

from fisherlens.cgroups import cpu_quotas, memory_limits

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LIBC = ctypes.CDLL(None)


def count_cores() -> int:
    """Those that this process may keep busy. Part of a core counts as one."""
    return min([os.process_cpu_count() or 1, *map(math.ceil, cpu_quotas())])


def count_memory() -> int:
    """The bytes that this process may use."""
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *memory_limits()])


def count_descriptors() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def allow_descriptors(wanted: int) -> None:
    """Raises the soft limit as far towards that as the system lets it."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    while wanted > count_descriptors():
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except ValueError, OSError:  # macOS has a ceiling that the hard limit does not show
            wanted //= 2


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
