"""Times and peak memory, and the table that shows them. Memory is read from Linux's /proc."""

import ctypes
import gc
import platform
import re
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from threadpoolctl import threadpool_info

from fisherlens.processes import count_cores

_BUDGET_SECONDS = 4


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: float | None = None  # bytes beyond what the process held before
    value: Any = None


def status_bytes(name, pid="self"):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def watch_peak(pid="self"):
    """Gives a function that tells the most memory held since now, beyond what is held now."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    base = status_bytes("VmRSS", pid)
    return lambda: status_bytes("VmHWM", pid) - base


def measure(work, *, least=3, most=200, pid="self"):
    """The median of as many runs as fit in a few seconds, and the peak memory of the first."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would hide what the work takes
    peak, times = watch_peak(pid), []
    while len(times) < least or (len(times) < most and sum(times) < _BUDGET_SECONDS):
        started = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - started)
        if len(times) == 1:
            first_peak = peak()
    return Measured(median(times), first_peak, value)


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:,.{0 if seconds >= 100 * size else 1 + (unit == 's')}f} {unit}"
    return f"{seconds * 1e6:.0f} µs"


def megabytes(size):
    return "" if size is None else f"{size / 1e6:,.0f} MB"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_titles(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_header():
    print_titles("Work", "Peer", "Ours", "Peer's", "Times as fast", "Peak memory", "Agreement")


def report(work, peer, ours, theirs, agreement):
    ratio = theirs.seconds / ours.seconds
    peaks = " / ".join(megabytes(each.peak) for each in (ours, theirs) if each.peak is not None)
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.{1 if ratio >= 1 else 2}f}"
    print_row(work, peer, duration(ours.seconds), duration(theirs.seconds), shown, peaks, agreement)


def describe_machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    return (
        f"{count_cores()} cores of {processor[1] if processor else platform.machine()}; "
        f"Python {platform.python_version()}, {packages}; "
        f"{blas['internal_api']} for {blas.get('architecture')}"
    )
