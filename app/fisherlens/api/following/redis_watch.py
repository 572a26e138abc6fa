"""One blocking read of Redis for all that an API process waits for."""

import asyncio
import secrets
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from fisherlens.api.following.sharing import wait_for_any
from fisherlens.jobs.backend import REDIS_OPTIONS, redis_url
from fisherlens.settings import Settings

# The bell also ends a quiet read, which proves that the read is on the server that takes writes.
_RING_SECONDS = 2
_BELL_SECONDS = 2 * _RING_SECONDS  # how long a read waits for it; under the socket's timeout
_RECONNECT_SECONDS = 0.2
# A read goes on so long for each of its keys before new ones may end it. This is several times
# what a key costs to send, so thousands of keys that keep changing cannot fill the loop.
_SECONDS_PER_KEY = 20e-6


class RedisWatch:
    """A blocked read cannot be given more keys. So it also reads a stream of its own, the bell,
    and a write to that ends it for the next to begin."""

    def __init__(self, settings: Settings) -> None:
        self._url = redis_url(settings)
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._has_new_keys = asyncio.Event()

    async def wait_for_entry(self, key: str) -> None:
        """Returns once that stream has an entry, however long Redis is out of reach."""
        found = asyncio.Event()
        if key not in self._waiting:
            self._has_new_keys.set()
        events = self._waiting.setdefault(key, set())
        events.add(found)
        try:
            await found.wait()
        finally:
            events.remove(found)
            if not events and self._waiting.get(key) is events:
                del self._waiting[key]

    async def run(self) -> None:
        while True:
            try:
                # New connections each time, for after a failover the name leads to another server.
                async with Redis.from_url(self._url, **REDIS_OPTIONS) as redis:
                    await self._listen(redis)
            except* RedisError, OSError:
                await asyncio.sleep(_RECONNECT_SECONDS)

    async def _listen(self, redis: Redis) -> None:
        bell = f"fisherlens:bell:{secrets.token_hex(8)}"
        last_ring = b"0"
        while True:
            self._has_new_keys.clear()
            if not self._waiting:
                await self._has_new_keys.wait()
                continue
            streams = dict.fromkeys(self._waiting, b"0") | {bell: last_ring}
            for name, entries in await self._read(redis, streams, bell):
                if name.decode() == bell:
                    last_ring = entries[-1][0]
                for found in self._waiting.pop(name.decode(), ()):
                    found.set()

    async def _read(self, redis: Redis, streams: Any, bell: str) -> Any:
        command: Any = redis.xread(streams, count=1, block=1000 * _BELL_SECONDS)
        async with asyncio.TaskGroup() as tasks:
            read = tasks.create_task(command)
            await wait_for_any(read, seconds=len(streams) * _SECONDS_PER_KEY)
            change = tasks.create_task(self._has_new_keys.wait())
            await wait_for_any(read, change, seconds=_RING_SECONDS)
            change.cancel()
            if not read.done():
                ring = redis.pipeline()
                ring.xadd(bell, {"ring": 1}, maxlen=1, approximate=False)
                ring.expire(bell, _BELL_SECONDS)
                await ring.execute()
        if not read.result():
            raise RedisError("The bell was rung on another server than the one that is read.")
        return read.result()
