"""Turning whatever a library says of a damaged file into a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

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
        raise InvalidInput(
            "damaged_file",
            f"The {kind} is damaged or cut short: {quoted(error)}. Save or upload it again.",
        ) from error
