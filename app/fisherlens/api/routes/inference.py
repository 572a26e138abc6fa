"""The Open Inference Protocol, version 2, over REST. Every job that succeeded is a model."""

import zlib
from importlib.metadata import version as package_version
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from fisherlens.api import spec, tensors
from fisherlens.api.bodies import Body, receive_bytes
from fisherlens.api.forms import FILE
from fisherlens.api.model_cache import Served
from fisherlens.api.queries import refuse_unknown
from fisherlens.api.replies import JSON, json_reply
from fisherlens.api.routes import health
from fisherlens.api.routes.new_rows import claim_prediction, claim_projection, is_quick
from fisherlens.api.service import caller_of, service_of
from fisherlens.api.tensors import BINARY, HEADER_LENGTH, OutputName, Tensor, Values
from fisherlens.api.turns import LIGHT_BYTES, claim
from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.core.model.model import Model
from fisherlens.jobs.errors import NotFound
from fisherlens.jobs.outputs import labels_at

router = APIRouter(prefix="/v2", tags=["open inference"])
direct_router = APIRouter(prefix="/v2", tags=["open inference"])  # see `Gate`

_VERSION = "1"  # a job's model never changes
_MODEL = "/models/{id}"
_VERSIONED = "/models/{id}/versions/{version}"

_BY_ID: dict[str, Any] = {"parameters": [spec.ID]}
_INFERENCE = _BY_ID | {
    "requestBody": {
        "required": True,
        "content": {JSON: {"schema": tensors.request_schema()}, BINARY: {"schema": FILE}},
    }
}


class Server(BaseModel):
    name: str = "fisherlens"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class State(BaseModel):
    """Clients differ over which of the two they read."""

    live: bool = True
    ready: bool = True


class ModelState(BaseModel):
    name: str
    ready: bool = True


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = [_VERSION]
    platform: str = "fisherlens"
    inputs: list[Tensor]
    outputs: list[Tensor]
    features: list[str] = Field(description="The columns of `X`")
    categories: dict[str, list[str]] = Field(description="The levels of those that are categories")
    classes: list[str] = Field(description="The columns of `probabilities`")


@router.get("")
def describe_server() -> Server:
    return Server(version=package_version("fisherlens"))


@router.get("/health/live")
async def is_server_live() -> State:
    return State()


@router.get("/health/ready")
def is_server_ready(request: Request) -> State:
    health.is_ready(request)
    return State()


@router.get(_VERSIONED, include_in_schema=False)
@router.get(_MODEL, response_model=ModelMetadata, openapi_extra=_BY_ID)
async def describe_model(request: Request) -> Response:
    served = await _served(request)

    def reply() -> Response:
        claim(sum(map(len, served.model.features + served.model.classes)))
        return json_reply(_metadata(request.path_params["id"], served.model))

    return await caller_of(request).work(reply)


def _metadata(id: str, model: Model) -> ModelMetadata:
    width = len(model.features)
    components = model.W.shape[1]
    return ModelMetadata(
        name=id,
        inputs=[
            Tensor(name="X", datatype="BYTES" if model.categories else "FP64", shape=[-1, width])
        ],
        outputs=[
            Tensor(name="Y", datatype="FP64", shape=[-1, components]),
            Tensor(name="label", datatype="BYTES", shape=[-1]),
            Tensor(name="probabilities", datatype="FP64", shape=[-1, len(model.classes)]),
            Tensor(name="typicality", datatype="FP64", shape=[-1]),
        ],
        features=list(model.features),
        categories={name: list(levels) for name, levels in model.categories.items()},
        classes=list(model.classes),
    )


@router.get(_VERSIONED + "/ready", include_in_schema=False)
@router.get(_MODEL + "/ready", openapi_extra=_BY_ID)
async def is_model_ready(request: Request) -> ModelState:
    """409 unless the job has succeeded."""
    await _served(request)
    return ModelState(name=request.path_params["id"])


@direct_router.post(_VERSIONED + "/infer", include_in_schema=False)
@direct_router.post(
    _MODEL + "/infer",
    response_model=tensors.InferenceResponse,
    responses={200: {"content": {BINARY: {}}}},
    openapi_extra=_INFERENCE,
)
async def infer(request: Request) -> Response:
    """Project and classify the rows of `X`. A row with no label gives an empty one."""
    refuse_unknown(request, ())
    service = service_of(request)
    served = await _served(request)
    setting = "max_upload_bytes" if HEADER_LENGTH in request.headers else "max_json_bytes"
    data = await receive_bytes(request, setting)
    body = Body(request.scope["owner"], {}, size=len(data))
    if request.headers.get("content-encoding", "identity") == "identity":
        quick = is_quick(body, served.model)
        return await body.work(service, lambda: _answer(request, served, data), quick=quick)
    limit = service.settings.max_json_bytes
    return await body.work(service, lambda: _answer(request, served, _unpacked(data, limit)))


async def _served(request: Request) -> Served:
    if request.path_params.get("version", _VERSION) != _VERSION:
        raise NotFound("version_not_found", f"Every model has just one version, {_VERSION}.")
    return await service_of(request).models.served(
        request.scope["owner"], request.path_params["id"]
    )


def _answer(request: Request, served: Served, data: bytes) -> Response:
    service = service_of(request)
    model = served.model
    split = _json_length(request, len(data), service.settings.max_json_bytes)
    message = tensors.parse_request(data[:split])
    X = tensors.read_input(message.inputs[0], memoryview(data)[split:], served)
    wanted = message.wanted()
    values: dict[OutputName, Values]
    if wanted.keys() == {"Y"}:
        claim_projection(model, len(X))
        values = {"Y": model.transform(X)}
        warnings = model.projection_warnings(X)
    else:
        claim_prediction(model, len(X), served.longest_label, service.limits)
        answer = model.answer(X, message.parameters.reject if message.parameters else None)
        values = {
            "Y": answer.Y,
            "label": [label or "" for label in labels_at(model.classes, answer.places)],
            "probabilities": answer.probabilities,
            "typicality": answer.typicality,
        }
        warnings = answer.warnings
    head: dict[str, Any] = {"model_name": request.path_params["id"], "model_version": _VERSION}
    if message.id is not None:
        head["id"] = message.id
    if warnings:  # the protocol's parameters hold no lists
        head["parameters"] = {"warnings": " ".join(warnings)}
    return tensors.tensors_reply(head, values, wanted)


def _json_length(request: Request, size: int, limit: int) -> int:
    text = request.headers.get(HEADER_LENGTH, str(size))
    most = min(size, limit)
    if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
        detail = f"{HEADER_LENGTH} must count the bytes of the body's JSON part: {most:,} at most."
        raise InvalidInput("invalid_tensor", detail)
    return int(text)


def _unpacked(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        unpacked = stream.decompress(data, min(limit, LIGHT_BYTES) + 1)
        claim(len(unpacked))
        if len(unpacked) <= limit:
            unpacked += stream.decompress(stream.unconsumed_tail, limit + 1 - len(unpacked))
    except zlib.error as error:
        detail = f"The body is not gzip or deflate ({error}). Send it without Content-Encoding."
        raise InvalidInput("invalid_encoding", detail) from error
    if len(unpacked) > limit:
        detail = f"Unpacked, the body is over {limit:,} bytes. Send it uncompressed, or in parts."
        raise TooLarge("body_too_large", detail)
    return unpacked
