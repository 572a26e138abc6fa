"""Waiting for a job without holding a thread."""

import asyncio
import re
import time
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Header, Request, Response
from redis import RedisError

from fisherlens.api.replies import shape_reply
from fisherlens.api.service import Caller, Service
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.history import Cursor
from fisherlens.jobs.live import ended_key, live_keys
from fisherlens.jobs.replies import Job
from fisherlens.jobs.views import view_job

Prefer = Annotated[
    str | None,
    Header(description="`wait=N` holds the reply until the job ends or N seconds pass"),
]

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9}(?:\.[0-9]+)?)', re.IGNORECASE)
_LOOK_SECONDS = 1.0  # the store is the truth, so it is asked again however quiet Redis is


def wanted_wait(prefer: str | None) -> float:
    match = _WAIT.search(prefer or "")
    return float(match[1]) if match else 0.0


async def wait_for_news(
    service: Service, job_id: str, *, after: Cursor | None = None, seconds: float = _LOOK_SECONDS
) -> None:
    """Returns when the job ends, when it has points after the cursor, or after a short time."""
    streams = {ended_key(job_id): "0"}
    if after is not None:
        streams[live_keys(job_id)[0]] = str(after)
    block = max(1, round(1000 * min(seconds, _LOOK_SECONDS)))
    try:
        await service.waiting_redis.xread(streams, count=1, block=block)  # type: ignore[arg-type]
    except RedisError:
        await asyncio.sleep(0.2)


async def wait_for_end(request: Request, who: Caller, job: Job, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while not job.status.ended and (left := deadline - time.monotonic()) > 0:
        if who.service.closing or await request.is_disconnected():
            break
        await wait_for_news(who.service, job.id, seconds=left)
        job = await run_sync(_look_again, who, job)
    return job


def job_reply(job: Job, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    retry = {} if job.status.ended else {"Retry-After": "1"}
    return shape_reply(job, status, (headers or {}) | retry)


def _look_again(who: Caller, known: Job) -> Job:
    try:
        return view_job(who.backend, who.job(known.id))
    except RedisError, Unavailable:
        return known  # an accepted job must not be answered with an error
