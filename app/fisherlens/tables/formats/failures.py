"""Refusals that the formats share."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from fisherlens.core.errors import FisherlensError, InvalidInput
from fisherlens.core.wording import quoted


@contextmanager
def refusing_damaged(kind: str) -> Iterator[None]:
    """Parsers raise nearly any exception on bad bytes, and those written in Rust may panic."""
    try:
        yield
    except FisherlensError, MemoryError:
        raise
    except BaseException as error:
        # Each Rust extension has a panic class of its own, outside Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise damaged(kind, quoted(error)) from error


def damaged(kind: str, cause: str) -> InvalidInput:
    detail = f"The {kind} is damaged or cut short: {cause}. Save or upload it again."
    return InvalidInput("damaged_file", detail)


def require(module: str, kind: str) -> None:
    """For a reader that is an extra."""
    if find_spec(module) is None:
        raise InvalidInput(
            "missing_reader",
            f"The reader for this {kind} is not installed. Save the table as CSV, or run "
            '`pip install ".[all]"` in the folder of the fisherlens that reads it.',
        )


@contextmanager
def adding_caveat(caveat: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        if not caveat:
            raise
        raise InvalidInput(error.code, f"{error.detail} {caveat}") from error
