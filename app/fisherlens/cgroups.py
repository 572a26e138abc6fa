"""The limits that Linux's control groups, of either version, set on this process."""

from collections.abc import Iterator
from pathlib import Path


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores."""
    for group in _groups(root, "cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """In bytes."""
    for group in _groups(root, "memory"):
        yield from _numbers(group, "memory.max", "memory.limit_in_bytes")


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and those above it, whose limits bind it too.

    A container may be told its path on the host and yet have its own group mounted at the top.
    """
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in whichever of the files there are. No limit, written `max` or -1, gives none."""
    words = (word for name in names for word in _read(group / name).split())
    return [int(word) for word in words if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
