"""A large document as JSON, a piece at a time. orjson holds the GIL for the whole of each call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel

from fisherlens.tables.writing import row_blocks

_PIECE_BYTES = 2**19  # of values in memory, which take about as long as a thread's time slice


def to_json(value: Any) -> bytes:
    """NaN, which marks a row with gaps, is written as null."""
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)


def json_pieces(value: Any) -> Iterator[bytes | memoryview]:
    """The same bytes as `to_json` gives. The items of a list must be of one kind, or None."""
    if isinstance(value, BaseModel):
        value = vars(value)
    if not isinstance(value, dict | list | tuple | np.ndarray) or not len(value):
        yield to_json(value)
    elif isinstance(value, dict):
        for number, (key, item) in enumerate(value.items()):
            yield (b"," if number else b"{") + to_json(key) + b":"
            yield from json_pieces(item)
        yield b"}"
    elif isinstance(value[0], dict | list | BaseModel):
        for number, item in enumerate(value):
            yield b"," if number else b"["
            yield from json_pieces(item)
        yield b"]"
    else:
        for block in row_blocks([value], _PIECE_BYTES):
            yield b"," if block.start else b"["
            yield memoryview(to_json(value[block]))[1:-1]
        yield b"]"


def _plain(value: Any) -> Any:
    """For what orjson cannot write as it stands."""
    return vars(value) if isinstance(value, BaseModel) else np.ascontiguousarray(value)
