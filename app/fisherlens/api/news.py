"""Tells the requests that wait for a job when to look at it again."""

import asyncio

from redis import RedisError
from redis.asyncio import Redis

from fisherlens.jobs.backend import REDIS_OPTIONS, redis_url
from fisherlens.jobs.history import Cursor
from fisherlens.jobs.live import ended_key, live_keys
from fisherlens.settings import Settings

_LOOK_SECONDS = 1.0  # the store is the truth, so it is asked again however quiet Redis is


class News:
    def __init__(self, settings: Settings) -> None:
        self._redis = Redis.from_url(redis_url(settings), **REDIS_OPTIONS)

    async def wait(
        self, job_id: str, *, after: Cursor | None = None, seconds: float = _LOOK_SECONDS
    ) -> None:
        """Returns when the job ends, when it has points after the cursor, or after a short time."""
        streams = {ended_key(job_id): "0"}
        if after is not None:
            streams[live_keys(job_id)[0]] = str(after)
        block = max(1, round(1000 * min(seconds, _LOOK_SECONDS)))
        try:
            await self._redis.xread(streams, count=1, block=block)  # type: ignore[arg-type]
        except RedisError:
            await asyncio.sleep(0.2)
