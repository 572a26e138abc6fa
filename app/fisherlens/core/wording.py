"""Pieces of messages, kept short whatever a user has sent."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command line loads this file without numpy
    from numpy.typing import NDArray

type Lines = Sequence[int] | NDArray[Any]

_LONGEST = 60  # characters of one value
_MOST_NAMES = 8
_MOST_LINES = 20


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")


def listed(names: Iterable[str]) -> str:
    """The first few names, quoted, and how many more there are."""
    everything = list(names)
    return ", ".join(map(quoted, everything[:_MOST_NAMES])) + _more(len(everything) - _MOST_NAMES)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def numbered(lines: Lines, noun: str = "row") -> str:
    """`row 4`, or `rows 4, 9`."""
    shown = ", ".join(map(str, lines[:_MOST_LINES]))
    return f"{noun}{'s' * (len(lines) > 1)} {shown}{_more(len(lines) - _MOST_LINES)}"


def left_out_rows(lines: Lines, noun: str = "row") -> list[str]:
    text = f"Left out {counted(len(lines), noun)} with missing values: {numbered(lines, noun)}."
    return [text] if len(lines) else []


def _more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""
