"""Waiting for a job without holding a thread."""

import asyncio
import re
from contextlib import suppress
from typing import Annotated

from fastapi import Header, Request, Response
from redis import RedisError
from starlette.types import Receive

from fisherlens.api.following.news import RETRY_SECONDS, Followed
from fisherlens.api.following.sharing import wait_for_any
from fisherlens.api.problems import TooManyWaits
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
_LAST_LOOK_SECONDS = 1  # so that a frozen Redis cannot hold a reply long past its wait


def wanted_wait(prefer: str | None) -> float:
    match = _WAIT.search(prefer or "")
    return float(match[1]) if match else 0.0


async def wait_for_end(request: Request, who: Caller, job: Job, seconds: float) -> Job:
    if job.status.ended or not seconds:
        return job
    try:
        with who.service.news.follow(who.owner, job.id) as followed:
            return await _wait(request, who, followed, seconds) or job
    except TooManyWaits:
        if request.method == "GET":
            raise
        return job  # an accepted job must not be answered with an error


def job_reply(job: Job, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    retry = {} if job.status.ended else {"Retry-After": "1"}
    return shape_reply(job, status, (headers or {}) | retry)


async def _wait(request: Request, who: Caller, job: Followed, seconds: float) -> Job | None:
    """The job as it is after the wait; None if that cannot be told."""
    shared = who.service.news.shared
    with shared.join(_look_at_end, who, job) as end, shared.join(_hang_up, request.receive) as gone:
        await wait_for_any(end, gone, seconds=seconds)
        await job.take_turn()
        if end.done():
            return end.result()
        if gone.done():
            return None
    with shared.join(_look, who, job.id) as look:
        await wait_for_any(look, seconds=_LAST_LOOK_SECONDS)
        return look.result() if look.done() else None


async def _look_at_end(who: Caller, job: Followed) -> Job | None:
    await wait_for_any(job.over)
    while not who.service.news.closing:
        view = await _look(who, job.id, needs_redis=False)
        if view and view.status.ended:
            return view
        await asyncio.sleep(RETRY_SECONDS)
    return None


async def _look(who: Caller, id: str, needs_redis: bool = True) -> Job | None:
    with suppress(RedisError, Unavailable):
        return await who.service.news.read(
            who.owner, lambda: view_job(who.backend, who.job(id)), needs_redis=needs_redis
        )
    return None


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
