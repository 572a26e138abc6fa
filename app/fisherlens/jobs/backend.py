"""The store and Redis together, as one process sees them."""

from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from fisherlens.core.errors import InvalidInput
from fisherlens.jobs.blobs.bucket import Bucket
from fisherlens.jobs.blobs.folder import Folder
from fisherlens.jobs.live import Live
from fisherlens.jobs.queue import TaskQueue
from fisherlens.jobs.store import Store
from fisherlens.settings import Settings

REDIS_OPTIONS: dict[str, Any] = {
    "protocol": 2,  # with no greeting to exchange, a new work process connects at once
    "driver_info": None,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "max_connections": 10_000,  # one for each client that waits for a job
}


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        detail = "Set FISHERLENS_REDIS_URL to the Redis server that the API and workers share."
        raise InvalidInput("bad_setting", detail)
    return settings.redis_url.get_secret_value()


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # One retry replaces a pooled connection that a restart of Redis has cut.
        self.redis = Redis.from_url(
            redis_url(settings), retry=Retry(NoBackoff(), 1), **REDIS_OPTIONS
        )
        folder = settings.store_folder
        self.store = Store(Folder(folder) if folder else Bucket(settings.store_url))
        self.store.blobs.prepare()
        self.queue = TaskQueue(self.redis)
        self.live = Live(self.redis)
