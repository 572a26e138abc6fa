"""Arrays as JSON, CSV or npy."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

from fastapi import Query, Response
from pydantic import BaseModel

from fisherlens.api.json_pieces import json_pieces, to_json
from fisherlens.api.spooling import Pieces, spooled
from fisherlens.api.turns import has_turn
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats
from fisherlens.jobs.blobs.base import chunks
from fisherlens.jobs.replies import WARNINGS_HEADER
from fisherlens.tables.writing import Column, csv_pieces

Format = Literal["json", "csv", "npy"]
FormatQuery = Annotated[Format, Query(description="npy holds the numbers alone")]
type Texts = Sequence[str | None]

FORMATS = get_args(Format)
JSON = "application/json"
CSV = "text/csv"
NPY = "application/x-npy"
NUMBER_BYTES = 24  # in a reply, at most


def parse_format(text: Any) -> Format:
    if text not in FORMATS:
        raise InvalidInput("invalid_parameter", "`format` must be json, csv or npy.")
    return text


def json_reply(document: Any) -> Response:
    """Work that has needed no turn has a small reply, which is quicker to write at once."""
    if has_turn():
        return spooled(json_pieces(document), JSON)
    return Response(to_json(document), media_type=JSON)


def shape_reply(
    shape: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(shape.model_dump_json(), status, headers, JSON)


def csv_reply(name: str, columns: Mapping[str, Column | None]) -> Response:
    present = {title: values for title, values in columns.items() if values is not None}
    return download(csv_pieces(present), f"{name}.csv", CSV)


def npy_reply(name: str, array: Floats) -> Response:
    return download(chunks(array), f"{name}.npy", NPY)


def download(pieces: Pieces, name: str, media_type: str) -> Response:
    """`name` is the service's own text, never a user's."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return spooled(pieces, media_type, headers)


def with_warnings_header(reply: Response, warnings: list[str]) -> Response:
    """For a file, which has no place for them. As ASCII JSON, no name can break the header."""
    if warnings:
        reply.headers[WARNINGS_HEADER] = json.dumps(warnings)
    return reply


def components(array: Floats) -> dict[str, Floats]:
    return {f"component_{number}": column for number, column in enumerate(array.T, 1)}


def with_ids(document: dict[str, Any], ids: Texts | None) -> dict[str, Any]:
    return document if ids is None else document | {"ids": ids}
