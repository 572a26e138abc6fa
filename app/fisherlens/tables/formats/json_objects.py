"""A JSON body as Python's objects."""

from contextlib import suppress
from typing import Any

import orjson
import simdjson

from fisherlens.core.errors import InvalidInput

_DEEPEST = 32  # no request needs more than five levels, and libraries give up at a few hundred
_AT_ONCE_BYTES = 2**22  # a parser holds the GIL, and makes the objects of so much in 0.1 s
_FEW_ITEMS = 256  # in a large body, any of so few may be large itself
_CONTAINERS = frozenset((list, dict))


def parse_object(body: bytes) -> dict[str, Any]:
    document = _parse(body)
    if not isinstance(document, dict):
        raise InvalidInput("invalid_json", "The body must be a JSON object.")
    if has_more(body, b"[", _DEEPEST // 2) or has_more(body, b"{", _DEEPEST // 2):
        _check_depth(document)
    return document


def _check_depth(document: dict[str, Any]) -> None:
    level: list[Any] = [document]
    for _ in range(_DEEPEST):
        level = [inner for outer in level for inner in _containers_in(outer)]
        if not level:
            return
    detail = f"The JSON is nested over {_DEEPEST} levels deep. /docs shows the shape of each body."
    raise InvalidInput("invalid_json", detail)


def has_more(body: bytes, mark: bytes, count: int) -> bool:
    """Whether the mark is there over `count` times. Searching is far faster than counting."""
    place = -1
    for _ in range(count + 1):
        place = body.find(mark, place + 1)
        if place < 0:
            return False
    return True


def _as_python(value: Any) -> Any:
    """From simdjson's form, a part at a time, so that other threads can run."""
    if isinstance(value, simdjson.Array):
        convert = _as_python if len(value) <= _FEW_ITEMS else _at_once
        return [convert(item) for item in value]
    if isinstance(value, simdjson.Object) and len(value) <= _FEW_ITEMS:
        return {key: _as_python(value[key]) for key in value}
    return _at_once(value)


def _at_once(value: Any) -> Any:
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value


def _parse(body: bytes) -> Any:
    if len(body) > _AT_ONCE_BYTES:
        with suppress(ValueError, RuntimeError):  # orjson says better what is wrong
            return _as_python(simdjson.Parser().parse(body))
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InvalidInput("invalid_json", f"The body is not valid JSON: {error}.") from None


def _containers_in(outer: Any) -> list[Any]:
    items = outer.values() if isinstance(outer, dict) else outer
    if _CONTAINERS.isdisjoint(map(type, items)):  # the quicker way through a row of numbers
        return []
    return [item for item in items if type(item) in _CONTAINERS]
