"""A JSON body's one large list of numbers, read straight into an array.

The list is cut out of the text and parsed in slices. No Python float is made for it, and the
parser, which holds the GIL and takes ten times its text in memory, never has more than a slice.
"""

import re
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from fisherlens.core.numerics.arrays import Floats
from fisherlens.tables.formats.arrays import matrix_from_lists
from fisherlens.tables.formats.json_objects import has_more, parse_object

type Document = dict[str, Any]

_SMALL = 2**11  # bytes below which orjson is the faster
_SLICE = 2**19  # bytes, which with the parser's own stay in cache
_kept = threading.local()  # a parser is twice as fast when reused


def parse_with_numbers(body: bytes, key: str, holder: Callable[[Document], Document]) -> Document:
    """A JSON object. `holder(document)[key]` is an array if it is many numbers, flat or in rows."""
    if len(body) > _SMALL:
        # For anything else, the general way gives the document or says what is wrong.
        with suppress(ValueError, TypeError, LookupError, AttributeError, RuntimeError):
            return _with_array(body, key, holder)
    return parse_object(body)


def _with_array(body: bytes, key: str, holder: Callable[[Document], Document]) -> Document:
    opening = re.search(rb'"%b"\s*:\s*\[\s*' % key.encode(), body)
    if opening is None:
        raise KeyError(key)
    start = opening.end()
    # Numbers hold no quote and no brace, and one or the other comes after their list.
    beyond = min(place for mark in b'"}' if (place := body.find(mark, start)) >= 0)
    end = body.rindex(b"]", start, beyond)
    # What stands in for the list shows whether it was the one at that place in the document.
    stand_in = secrets.randbits(63)
    document = parse_object(b"%b%d%b" % (body[:start], stand_in, body[end:]))
    if holder(document)[key] != [stand_in]:
        raise KeyError(key)
    parts = [_parse_slice(text) for text in _slices(body, start, end)]
    holder(document)[key] = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return document


def _slices(body: bytes, start: int, end: int) -> Iterator[bytes]:
    """Each is a list of whole items."""
    ending = b"]" if body.startswith(b"[", start) else b","
    text = memoryview(body)
    while start <= end:
        place = body.find(ending, start + _SLICE, end)
        comma = -1 if place < 0 else body.find(b",", place, end)
        stop = end if comma < 0 else comma
        yield b"".join([b"[", text[start:stop], b"]"])
        start = stop + 1


def _parse_slice(text: bytes) -> Floats:
    parser: Any = getattr(_kept, "parser", None) or simdjson.Parser()
    _kept.parser = parser if len(text) <= 2 * _SLICE else None  # it holds on to its buffers
    items = parser.parse(text)
    shape = [len(items)]
    lists = 1
    if isinstance(items[0], simdjson.Array):
        (width,) = {len(row) for row in items}
        shape.append(width)
        lists += len(items)
    if has_more(text, b"[", lists) or not all(shape):  # the parser would flatten further lists
        raise ValueError("it is no matrix")
    try:
        return np.frombuffer(items.as_buffer(of_type="d")).reshape(shape)
    except TypeError:  # for a gap
        rows = (row.as_list() for row in items) if len(shape) > 1 else [items.as_list()]
        return matrix_from_lists(rows, shape[-1]).reshape(shape)
