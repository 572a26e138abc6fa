"""Pieces of messages, kept short whatever a file holds."""

from collections.abc import Sequence

from fisherlens.core.numerics.arrays import Integers

_LONGEST = 60
_MOST = 20


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def numbered(lines: Sequence[int] | Integers, noun: str = "row") -> str:
    """`row 4`, or `rows 4, 9`."""
    more = f" and {len(lines) - _MOST:,} more" if len(lines) > _MOST else ""
    return f"{noun}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_MOST]))}{more}"


def left_out_rows(lines: Integers, noun: str) -> list[str]:
    text = f"Left out {counted(len(lines), noun)} with missing values: {numbered(lines, noun)}."
    return [text] if len(lines) else []
