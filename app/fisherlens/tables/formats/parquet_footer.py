"""What a Parquet file's footer says of its columns' sizes, which polars does not tell.

The footer is Thrift in the compact encoding. The numbers of fields are those of `parquet.thrift`.
"""

import io
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

_TRAILER_BYTES = 8  # the footer's length, and the magic

_ROW_GROUPS = 4  # of FileMetaData
_COLUMNS = 1  # of RowGroup
_META_DATA = 3  # of ColumnChunk
_ENCODINGS = 2  # of ColumnMetaData, as are the next three
_PATH_IN_SCHEMA = 3
_NUM_VALUES = 5
_TOTAL_UNCOMPRESSED_SIZE = 6
_DELTA_BYTE_ARRAY = 7  # of Encoding

_STOP = 0
_TRUE = 1
_BOOLEANS = (_TRUE, 2)  # a field's value is in its type, but an item of a list takes a byte
_BYTE = 3
_INTEGERS = (4, 5, 6)
_DOUBLE = 7
_BINARY = 8
_LISTS = (9, 10)
_STRUCT = 12
_LONG_LIST = 15  # in place of a list's length, which then follows
_VARINT_BITS = 70


class Declared(NamedTuple):
    size: int  # decompressed, but still encoded
    values: int  # each item of a list is one
    shares_prefixes: bool  # a text may be stored as what it adds to the one before


def declared(file: BinaryIO, names: Container[str]) -> Declared:
    """Of those columns together."""
    file.seek(-_TRAILER_BYTES, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-_TRAILER_BYTES - length, io.SEEK_END)
    footer = _struct(iter(file.read(length)))
    chunks = (chunk[_META_DATA] for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS])
    named = [chunk for chunk in chunks if chunk[_PATH_IN_SCHEMA][0].decode() in names]
    return Declared(
        size=sum(chunk[_TOTAL_UNCOMPRESSED_SIZE] for chunk in named),
        values=sum(chunk[_NUM_VALUES] for chunk in named),
        shares_prefixes=any(_DELTA_BYTE_ARRAY in chunk[_ENCODINGS] for chunk in named),
    )


def _struct(data: Iterator[int]) -> dict[int, Any]:
    fields = {}
    number = 0
    while (head := next(data)) != _STOP:
        step, kind = divmod(head, 16)
        number = number + step if step else _integer(data)
        fields[number] = kind == _TRUE if kind in _BOOLEANS else _value(data, kind)
    return fields


def _value(data: Iterator[int], kind: int) -> Any:
    if kind in _INTEGERS:
        return _integer(data)
    if kind == _STRUCT:
        return _struct(data)
    if kind in _LISTS:
        count, item = divmod(next(data), 16)
        return [_value(data, item) for _ in range(_varint(data) if count == _LONG_LIST else count)]
    if kind in (_BINARY, _DOUBLE):
        return bytes(islice(data, _varint(data) if kind == _BINARY else 8))
    if kind in (*_BOOLEANS, _BYTE):
        return next(data)
    raise ValueError("its footer holds a type that Parquet does not use")


def _integer(data: Iterator[int]) -> int:
    zigzag = _varint(data)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _varint(data: Iterator[int]) -> int:
    value = 0
    for shift in range(0, _VARINT_BITS, 7):
        byte = next(data)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number in its footer has no end")
