"""J(W) by iteration, for polling and as server-sent events."""

import time
from collections.abc import AsyncIterator
from typing import Annotated

import orjson
from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Response
from fastapi.sse import EventSourceResponse, format_sse_event

from fisherlens.api.replies import json_reply
from fisherlens.api.service import Caller, JobId, Who
from fisherlens.jobs.history import CURSOR_PATTERN, Cursor
from fisherlens.jobs.replies import Progress
from fisherlens.jobs.views import ProgressPage, read_progress, view_job

router = APIRouter(prefix="/v1/jobs/{id}", tags=["jobs"])

_PING_SECONDS = 15  # proxies close a connection that stays silent


@router.get("/progress", response_model=Progress)
def get_progress(
    who: Who,
    id: JobId,
    after: Annotated[str, Query(pattern=CURSOR_PATTERN, description="The last `next`")] = "",
) -> Response:
    page = read_progress(who.backend, who.job(id), Cursor.parse(after))
    return json_reply(vars(page) | {"next": str(page.next)})


@router.get(
    "/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream_events(
    who: Who, id: JobId, last_event_id: Annotated[str, Header(pattern=CURSOR_PATTERN)] = ""
) -> Response:
    """A `point` event for each point so far and each new one, then `end` with the job."""
    # Read before the stream begins, while an error can still be the reply's status.
    first = await _read(who, id, Cursor.parse(last_event_id))
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(_events(who, id, first), headers=headers)


async def _events(who: Caller, id: str, page: ProgressPage) -> AsyncIterator[bytes]:
    spoke_at = time.monotonic()
    while not who.service.closing:
        if page.points or time.monotonic() - spoke_at > _PING_SECONDS:
            yield _point_events(page) or format_sse_event(comment="ping")
            spoke_at = time.monotonic()
        if page.done:
            job = await run_sync(lambda: view_job(who.backend, who.job(id)))
            yield format_sse_event(event="end", data_str=job.model_dump_json(), id=str(page.next))
            return
        if not page.status.ended:
            await who.service.news.wait(id, after=page.next)
        page = await _read(who, id, page.next)


async def _read(who: Caller, id: str, after: Cursor) -> ProgressPage:
    return await run_sync(lambda: read_progress(who.backend, who.job(id), after))


def _point_events(page: ProgressPage) -> bytes:
    return b"".join(
        format_sse_event(
            event="point",
            data_str=orjson.dumps(point).decode(),
            id=str(Cursor.after(point)),
        )
        for point in page.points
    )
