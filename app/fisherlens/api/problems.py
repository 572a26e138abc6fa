"""Every error as an RFC 9457 problem document, by one table from errors to statuses."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from types import MappingProxyType

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from fisherlens.core.errors import FisherlensError, InvalidInput, TooLarge
from fisherlens.core.refusals import explain
from fisherlens.jobs.errors import Conflict, NotFound, QueueFull, StoreFull, Unavailable

log = logging.getLogger(__name__)

PROBLEM_TYPE = "application/problem+json"


class Unauthorized(FisherlensError):
    """No valid key came with the request."""


class Forbidden(FisherlensError):
    """The request came by way of another site."""


class TooManyWaits(FisherlensError):
    """The caller has its share of streams and waiting requests open."""

    # Kept alive, the refused connection would still take up a place.
    headers = MappingProxyType({"Retry-After": "1", "Connection": "close"})


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs")
    detail: str = Field(description="The cause and the remedy, for people")


_STATUSES: dict[type, int] = {
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InvalidInput: 422,
    QueueFull: 429,
    TooManyWaits: 429,
    Unavailable: 503,
    StoreFull: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="fisherlens", Bearer realm="fisherlens"'},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}


def problem_response(path: str, error: Exception) -> Response:
    status, code, detail = _explain(error)
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    if path == "/v2" or path.startswith("/v2/"):
        body["error"] = detail  # where Open Inference clients look
    extra: Mapping[str, str] = getattr(error, "headers", None) or _HEADERS.get(status, {})
    # Unlike orjson, json can write whatever text the detail quotes, even a lone surrogate.
    return Response(json.dumps(body), status, extra, PROBLEM_TYPE)


def _explain(error: Exception) -> tuple[int, str, str]:
    match error:
        case FisherlensError():
            kinds = (kind for kind in type(error).__mro__ if kind in _STATUSES)
            return _STATUSES[next(kinds, InvalidInput)], error.code, error.detail
        case RedisError():
            log.error("Redis failed: %s", error)
            return 503, "redis_unavailable", "The service cannot reach Redis. Try again later."
        case RequestValidationError():
            fault = error.errors()[0]
            return 422, "invalid_parameter", explain(fault, fault["loc"][-1])
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return error.status_code, code, f"{error.detail.rstrip('.')}. /docs lists the routes."
        case ClientDisconnect():
            return 400, "incomplete_request", "The connection closed before the body had come."
        case MemoryError():
            return 503, "out_of_memory", "The service ran out of memory. Try again later."
    log.error("request crashed", exc_info=error)
    return 500, "internal_error", "The service met an unexpected error. Its log has the cause."
