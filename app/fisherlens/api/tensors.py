"""The Open Inference Protocol's messages, with Triton's extension for binary tensors."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import batched, chain
from typing import Annotated, Any, Literal, get_args

import numpy as np
from fastapi import Response
from pydantic import BaseModel, Field, NonNegativeInt, WrapValidator

from fisherlens.api.json_pieces import json_pieces, to_json
from fisherlens.api.model_cache import Served
from fisherlens.api.replies import json_reply
from fisherlens.api.spooling import Pieces, spooled
from fisherlens.api.turns import claim, has_turn
from fisherlens.core import refusals
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.answers import Reject
from fisherlens.tables.formats.json_numbers import parse_with_numbers
from fisherlens.tables.json_rows import rows_from_json
from fisherlens.tables.writing import row_blocks

HEADER_LENGTH = "Inference-Header-Content-Length"
BINARY = "application/octet-stream"

OutputName = Literal["Y", "label", "probabilities", "typicality"]
Datatype = Literal[
    "FP64", "FP32", "FP16", "INT64", "INT32", "INT16", "INT8", "UINT64", "UINT32", "UINT16", "UINT8"
]
type Values = Floats | list[str]

_PIECE_BYTES = 2**20
_BYTES_A_TEXT = 24  # in the lists and arrays that it passes through
_DTYPES = {
    name: np.dtype(name.lower().replace("fp", "float")).newbyteorder("<")
    for name in get_args(Datatype)
}


class Parameters(BaseModel):
    binary_data_size: NonNegativeInt | None = Field(None, description="Of a binary tensor")
    binary_data: bool | None = Field(None, description="Send this output as a binary tensor")
    binary_data_output: bool = Field(False, description="Send every output as a binary tensor")


class RequestParameters(Parameters):
    reject: Reject = None


def _unless_array(value: Any, validate: Callable[[Any], Any]) -> Any:
    """Many numbers have been read into an array already."""
    return value if isinstance(value, np.ndarray) else validate(value)


class Input(BaseModel):
    name: Literal["X"]
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2)
    datatype: Datatype | Literal["BYTES"] = Field(description="BYTES for a model with categories")
    data: Annotated[list[Any] | None, WrapValidator(_unless_array)] = Field(
        None, description="Flat, row after row, or a list of rows"
    )
    parameters: Parameters | None = None


class WantedOutput(BaseModel):
    name: OutputName
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    inputs: list[Input] = Field(min_length=1, max_length=1)
    outputs: list[WantedOutput] | None = Field(None, description="By default, all")
    parameters: RequestParameters | None = None

    def wanted(self) -> dict[OutputName, bool]:
        """The outputs to send, and for each whether it goes as binary."""
        default = bool(self.parameters and self.parameters.binary_data_output)
        if not self.outputs:
            return dict.fromkeys(get_args(OutputName), default)
        choices = {
            each.name: each.parameters and each.parameters.binary_data for each in self.outputs
        }
        return {
            name: default if choice is None else bool(choice) for name, choice in choices.items()
        }


class Tensor(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class Output(Tensor):
    data: list[float | None] | list[str] | None = Field(None, description="Unless it is binary")
    parameters: Parameters | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] | None = Field(None, description="`warnings`, if there are any")
    outputs: list[Output]


def parse_request(body: bytes) -> InferenceRequest:
    document = parse_with_numbers(body, "data", lambda document: document["inputs"][0])
    return refusals.parse(InferenceRequest, document, "invalid_tensor")


def read_input(tensor: Input, binary: memoryview, served: Served) -> Floats:
    """A shape of one number is a single row."""
    width = len(served.model.features)
    size = math.prod(tensor.shape)
    if tensor.shape[-1] != width:
        detail = f"X has the shape {tensor.shape}, but this model takes [rows, {width}]."
        raise InvalidInput("wrong_width", detail)
    if tensor.datatype == "BYTES":
        return _read_texts(tensor, binary, served.model)
    if tensor.data is None:
        dtype = _DTYPES[tensor.datatype]
        _check_count(tensor, len(binary), size * dtype.itemsize, "bytes of binary data")
        # The copy aligns the numbers, which follow a header of any length.
        return np.frombuffer(binary, dtype).reshape(-1, width).astype(np.float64)
    rows: list[Any] | Floats = tensor.data
    if len(rows) and not isinstance(rows[0], list | np.ndarray):
        _check_count(tensor, len(rows), size, "values")
        if isinstance(rows, np.ndarray):
            return rows.reshape(-1, width)
        rows = list(batched(rows, width, strict=True))
    _check_count(tensor, len(rows), size // width, "rows")
    return rows_from_json(rows, served.columns).X


def _read_texts(tensor: Input, binary: memoryview, model: Model) -> Floats:
    """Measurements are written out too. An empty text is a gap."""
    if not model.categories:
        detail = "The model has no categories, so the datatype of X must be one of numbers."
        raise InvalidInput("invalid_tensor", detail)
    cells = list(_unframed(binary)) if tensor.data is None else list(tensor.data)
    if all(isinstance(row, list) for row in cells):
        cells = list(chain.from_iterable(cells))
    _check_count(tensor, len(cells), math.prod(tensor.shape), "values")
    table = np.fromiter((None if cell == "" else cell for cell in cells), object)
    return model.rows_of(table.reshape(-1, tensor.shape[-1]))


def _unframed(binary: memoryview) -> Iterator[str]:
    """Each text follows its length."""
    claim(_BYTES_A_TEXT * len(binary) // 4)
    start = 0
    while start < len(binary):
        end = start + 4 + int.from_bytes(binary[start : start + 4], "little")
        if end > len(binary):
            raise InvalidInput("invalid_tensor", "The binary data of X stops inside a text.")
        yield str(binary[start + 4 : end], errors="replace")
        start = end


def _check_count(tensor: Input, count: int, needed: int, things: str) -> None:
    if count != needed:
        detail = (
            f"X came with {count:,} {things}, but {tensor.datatype} of the shape {tensor.shape} "
            f"needs {needed:,}. Correct the shape or the data."
        )
        raise InvalidInput("invalid_tensor", detail)


def tensors_reply(
    head: dict[str, Any], values: Mapping[OutputName, Values], wanted: Mapping[OutputName, bool]
) -> Response:
    outputs = []
    binary = []
    for name, is_binary in wanted.items():
        tensor = values[name]
        if isinstance(tensor, list):
            output: dict[str, Any] = {"name": name, "datatype": "BYTES", "shape": [len(tensor)]}
        else:
            output = {"name": name, "datatype": "FP64", "shape": tensor.shape}
        if is_binary:
            binary.append(_binary_pieces(tensor))
            output["parameters"] = {"binary_data_size": _binary_size(tensor)}
        else:
            output["data"] = tensor if isinstance(tensor, list) else tensor.ravel()
        outputs.append(output)
    document = head | {"outputs": outputs}
    if not binary:
        return json_reply(document)
    written = _Counted(json_pieces(document) if has_turn() else [to_json(document)])
    reply = spooled(chain(written, *binary), BINARY)
    reply.headers[HEADER_LENGTH] = str(written.size)
    return reply


class _Counted:
    """Pieces, and the size of those that have passed."""

    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self.size = 0

    def __iter__(self) -> Iterator[bytes | memoryview]:
        for piece in self._pieces:
            self.size += len(piece)
            yield piece


def _binary_size(tensor: Values) -> int:
    return sum(map(len, _binary_pieces(tensor))) if isinstance(tensor, list) else tensor.nbytes


def _binary_pieces(tensor: Values) -> Iterator[bytes]:
    for block in row_blocks([tensor], _PIECE_BYTES):
        yield _as_binary(tensor[block])


def _as_binary(tensor: Values) -> bytes:
    if not isinstance(tensor, list):
        return tensor.astype("<f8", copy=False).tobytes()
    encoded = {text: text.encode() for text in set(tensor)}
    framed = {text: len(data).to_bytes(4, "little") + data for text, data in encoded.items()}
    return b"".join(map(framed.__getitem__, tensor))


def request_schema() -> Any:
    """With every reference written out, since it goes into the OpenAPI document as it is."""
    schema = InferenceRequest.model_json_schema()
    definitions = schema.pop("$defs")

    def resolved(node: Any) -> Any:
        if isinstance(node, list):
            return [resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return resolved(definitions[node["$ref"].rpartition("/")[2]])
        return {key: resolved(value) for key, value in node.items()}

    example = {"name": "X", "shape": [1, 4], "datatype": "FP64", "data": [5.1, 3.5, 1.4, 0.2]}
    return resolved(schema) | {"examples": [{"inputs": [example]}]}
