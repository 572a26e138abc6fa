"""JSON Lines, and JSON that is a list of records."""

import codecs
import io
import re
from typing import BinaryIO

import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats.apart import parse_apart
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.frames import frame_grid
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])')

_KIND = "JSON file"
_LIST = re.compile(rb"\s*\[\s*\{")
_LINES = re.compile(rb"\s*\{.*\}[ \t\r]*(\n|\Z)")


def read_json(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    frame = parse_apart(_parse, _KIND, file, None, limits)
    # One object of lists or objects is a whole document, unless it is a job's one new row.
    is_document = frame.height == 1 and any(dtype.is_nested() for dtype in frame.dtypes)
    if not frame.width or (is_document and not options.hints.columns):
        raise _not_records()
    with refusing_damaged(_KIND):
        while objects := [column.name for column in frame if column.dtype == pl.Struct]:
            frame = frame.unnest(objects, separator=".")
        return frame_grid(frame.lazy(), frame.height, options, limits)


def _parse(data: bytes, _: str | None) -> pl.DataFrame:
    data = data.removeprefix(codecs.BOM_UTF8)
    if _LIST.match(data):
        return pl.read_json(io.BytesIO(data), infer_schema_length=None)
    if _LINES.match(data):
        return pl.read_ndjson(data, infer_schema_length=None)
    raise _not_records()


def _not_records() -> InvalidInput:
    return InvalidInput(
        "unknown_format",
        "This JSON file holds no records. Save an object for each row, in a list or one to a line. "
        'Or send {"X": [...]} as the body of the request, with the header '
        "`Content-Type: application/json`.",
    )
