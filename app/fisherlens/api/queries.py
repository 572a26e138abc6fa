"""The query string. A parameter that a route has no use for is refused by name."""

from collections.abc import Collection, Mapping
from typing import Any

from fastapi import Request

from fisherlens.core.errors import InvalidInput
from fisherlens.core.refusals import given, unknown_name


def query_fields(request: Request) -> dict[str, Any]:
    """Without the blank ones."""
    if not request.scope["query_string"]:
        return {}
    fields = {}
    for name, value in request.query_params.multi_items():
        if name in fields:
            detail = f"The query has {name[:100]!r} twice. Separate a list's items by commas."
            raise InvalidInput("invalid_parameter", detail)
        fields[name] = value
    return given(fields)


def with_body_fields(query: Mapping[str, Any], body: Mapping[str, Any]) -> dict[str, Any]:
    if twice := [name for name in given(body) if name in query]:
        detail = f"Both the query and the body have {twice[0][:100]!r}. Give it once."
        raise InvalidInput("invalid_parameter", detail)
    return {**body, **query}


def refuse_unknown(request: Request, known: Collection[str]) -> None:
    for name in query_fields(request):
        if name not in known:
            raise unknown_name("unknown_parameter", "query parameter", name, known)


async def check_query(request: Request) -> None:  # async, or FastAPI would run it in a thread
    """For every route. One that reads a body takes fields from the query too, and judges them."""
    route = request.scope["route"]
    if "requestBody" not in (route.openapi_extra or {}):
        refuse_unknown(request, [parameter.alias for parameter in route.dependant.query_params])
