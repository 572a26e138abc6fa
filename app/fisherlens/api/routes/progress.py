"""J(W) by iteration, for polling and as server-sent events."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from fisherlens.api.following.events import EventStream
from fisherlens.api.replies import json_reply
from fisherlens.api.service import JobId, Who
from fisherlens.jobs.history import CURSOR_PATTERN, Cursor
from fisherlens.jobs.replies import Progress
from fisherlens.jobs.views import read_progress

router = APIRouter(prefix="/v1/jobs/{id}", tags=["jobs"])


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
    return EventStream(who, id, Cursor.parse(last_event_id))
