"""Pieces of messages, kept short whatever a file holds."""

from collections.abc import Iterable
from itertools import islice

_LONGEST = 60
_MOST = 10


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")


def listed(items: Iterable[str | int]) -> str:
    """The first few items, with text in quotes."""
    first = list(islice(items, _MOST + 1))
    shown = [quoted(item) if isinstance(item, str) else str(item) for item in first[:_MOST]]
    return ", ".join(shown) + (" and more" if len(first) > _MOST else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
