"""What every request passes through: its id, the key check, errors, metrics and the log."""

import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import Message, Receive, Scope, Send

from fisherlens.api.access import admit
from fisherlens.api.following.turnstile import Turnstile
from fisherlens.api.metrics import Metrics
from fisherlens.api.problems import problem_response
from fisherlens.api.service import Service
from fisherlens.keys import Keys

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")


class Gate:
    """Wraps the FastAPI application.

    A `direct` route is a POST whose endpoint takes the request alone. It is called from here, since
    FastAPI's own routing takes several times as long as projecting a row.
    """

    def __init__(self, app: FastAPI, service: Service, direct: Sequence[APIRoute]) -> None:
        self.app = app
        self.service = service
        self._direct = direct
        self._keys = Keys(service.settings)
        self._metrics = Metrics(service.backend)
        self._turnstiles: dict[str | None, Turnstile] = defaultdict(Turnstile)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began = time.perf_counter()
        headers = dict(scope["headers"])
        status = 0
        request_id = headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = os.urandom(8).hex().encode()

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            scope["service"] = self.service
            scope["metrics"] = self._metrics
            scope["owner"] = admit(self._keys, scope["path"], headers)
            # Waits and streams come in thousands, as when their clients all connect again.
            if b"prefer" in headers or scope["path"].endswith("/events"):
                await self._turnstiles[scope["owner"]].enter()
            await self._dispatch(scope, receive, send_marked)
        except Exception as error:
            if not status:
                await problem_response(scope["path"], error)(scope, receive, send_marked)
        self._record(scope, request_id, status, time.perf_counter() - began)

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            for route in self._direct:
                if match := route.path_regex.match(scope["path"]):
                    scope["route"] = route
                    scope["path_params"] = match.groupdict()
                    scope["direct"] = True
                    response = await route.endpoint(Request(scope, receive))
                    await response(scope, receive, send)
                    return
        await self.app(scope, receive, send)

    def _record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.observe_request(scope["method"], route, status, seconds)
        # Polls and projections that succeed would drown everything else.
        routine = status < 400 and (scope["method"] == "GET" or "direct" in scope)
        level = logging.DEBUG if routine else logging.INFO
        if log.isEnabledFor(level):
            id = scope.get("path_params", {}).get("id") if "/jobs/" in route else None
            facts = {
                "request_id": request_id.decode(),
                "job_id": scope.get("job_id", id),
                "owner": scope.get("owner"),
                "method": scope["method"],
                "route": route,
                "status": status,
                "seconds": round(seconds, 6),
            }
            log.log(level, "request", extra=facts)
