"""Pieces of messages."""

import reprlib
from collections.abc import Iterable

_SHOWN = 8
_short = reprlib.Repr()
_short.maxstring = 80


def listed(names: Iterable[str]) -> str:
    """The first few names, quoted, and how many more there are."""
    everything = list(names)
    shown = ", ".join(_short.repr(name) for name in everything[:_SHOWN])
    return shown if len(everything) <= _SHOWN else f"{shown} and {len(everything) - _SHOWN} more"
