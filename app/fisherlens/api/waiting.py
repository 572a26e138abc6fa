"""Waiting for a job without holding a thread."""

import re
import time
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Header, Request, Response
from redis import RedisError

from fisherlens.api.replies import shape_reply
from fisherlens.api.service import Caller
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.replies import Job
from fisherlens.jobs.views import view_job

Prefer = Annotated[
    str | None,
    Header(description="`wait=N` holds the reply until the job ends or N seconds pass"),
]

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9}(?:\.[0-9]+)?)', re.IGNORECASE)


def wanted_wait(prefer: str | None) -> float:
    match = _WAIT.search(prefer or "")
    return float(match[1]) if match else 0.0


async def wait_for_end(request: Request, who: Caller, job: Job, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while not job.status.ended and (left := deadline - time.monotonic()) > 0:
        if who.service.closing or await request.is_disconnected():
            break
        await who.service.news.wait(job.id, seconds=left)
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
