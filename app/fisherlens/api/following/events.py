"""A job's server-sent events. Streams at the same place in a job share each read and its bytes."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from itertools import batched

import orjson
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from redis import RedisError
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from fisherlens.api.following.news import RETRY_SECONDS, Followed
from fisherlens.api.following.sharing import wait_for_any
from fisherlens.api.service import Caller
from fisherlens.core.errors import FisherlensError
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.history import Cursor
from fisherlens.jobs.status import Status
from fisherlens.jobs.views import read_progress, view_job

_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_PING_SECONDS = 15  # proxies close a connection that stays silent
_READ_SECONDS = 0.1  # between reads of a running job
_PASSAGE_POINTS = 5000  # under a megabyte, which is all that a stalled stream keeps in memory
# A job's streams together are sent one piece a turn, at most about 60 MB a second, until the
# last passage, which does not keep the job's end waiting.
_PIECE_POINTS = 400
_TURN_SECONDS = 0.001
# `format_sse_event` takes several times as long, looking for line breaks that JSON never has.
_POINT_EVENT = b"event: point\ndata: %b\nid: %b\n\n"


@dataclass(frozen=True)
class _Place:
    """Where a stream stands."""

    after: Cursor
    status: Status
    is_behind: bool = False  # more points are there already


@dataclass(frozen=True)
class _Passage:
    """The events that follow a place."""

    pieces: list[bytes]
    next: _Place | None  # None where the stream ends


class EventStream(Response):
    def __init__(self, who: Caller, id: str, after: Cursor) -> None:
        super().__init__()
        self._who = who
        self._id = id
        self._after = after

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        who = self._who
        with who.service.news.follow(who.owner, self._id) as job:
            async with aclosing(_stream(who, job, self._after)) as events:
                await anext(events)
                await EventSourceResponse(events, headers=_HEADERS)(scope, receive, send)


async def _stream(who: Caller, job: Followed, after: Cursor) -> AsyncGenerator[bytes]:
    """Begins with an empty piece once it has read, so that an error can be the reply's status."""
    news = who.service.news
    ended = await news.read(who.owner, lambda: news.has_ended(who.owner, job.id), needs_redis=False)
    with news.shared.join(_read, who, job.id, after, ended) as read:
        await wait_for_any(read)
        place = read.result().next
        yield b""
        for piece in read.result().pieces:
            await job.take_turn(_TURN_SECONDS if place else 0)
            yield piece
    while place and not news.closing:
        with news.shared.join(_read_on, who, job, place) as read:
            await wait_for_any(read, seconds=_PING_SECONDS)
            while not read.done():
                yield KEEPALIVE_COMMENT
                await wait_for_any(read, seconds=_PING_SECONDS)
            place = read.result().next
            for piece in read.result().pieces:
                await job.take_turn(_TURN_SECONDS if place else 0)
                yield piece


async def _read_on(who: Caller, job: Followed, place: _Place) -> _Passage:
    """Waits until there are events to send."""
    news = who.service.news
    while not news.closing:
        if not place.is_behind:
            await wait_for_any(job.over, seconds=_READ_SECONDS)
        if place.status is Status.QUEUED:
            await news.wait_for_points(job)
        try:
            passage = await _read_until_over(who, job, place)
        except RedisError, Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
            continue
        except FisherlensError:  # deleted or damaged: a client that connects again is told which
            break
        if passage.pieces or passage.next is None:
            return passage
        place = passage.next
        if job.over.done():  # yet the store does not say so
            await asyncio.sleep(RETRY_SECONDS)
    return _Passage([], None)


async def _read_until_over(who: Caller, job: Followed, place: _Place) -> _Passage:
    """Gives up on a read that a frozen Redis holds, if the job ends meanwhile."""
    if not (place.status.ended or job.over.done()):
        with who.service.news.shared.join(_read, who, job.id, place.after, False) as read:
            await wait_for_any(read, job.over)
            if read.done():
                return read.result()
    return await _read(who, job.id, place.after, ended=True)


async def _read(who: Caller, id: str, after: Cursor, ended: bool) -> _Passage:
    return await who.service.news.read(
        who.owner, lambda: _read_passage(who, id, after), needs_redis=not ended
    )


def _read_passage(who: Caller, id: str, after: Cursor) -> _Passage:
    job = who.job(id)
    page = read_progress(who.backend, job, after)
    cursors = [Cursor.after(point) for point in page.points[:_PASSAGE_POINTS]]
    events = (
        _POINT_EVENT % (orjson.dumps(point), str(cursor).encode())
        for point, cursor in zip(page.points, cursors, strict=False)
    )
    pieces = [b"".join(batch) for batch in batched(events, _PIECE_POINTS, strict=False)]
    if len(cursors) < len(page.points):
        return _Passage(pieces, _Place(cursors[-1], page.status, is_behind=True))
    if not page.done:
        return _Passage(pieces, _Place(page.next, page.status, is_behind=page.status.ended))
    view = view_job(who.backend, job).model_dump_json()
    end = format_sse_event(event="end", data_str=view, id=str(page.next))
    return _Passage([*pieces, end], None)
