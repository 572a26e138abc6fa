"""The store and Redis together, as one process sees them."""

from typing import Any

from redis import ReadOnlyError, Redis, RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.retry import Retry

from fisherlens.core.errors import InvalidInput
from fisherlens.jobs.blobs.bucket import Bucket
from fisherlens.jobs.blobs.folder import Folder
from fisherlens.jobs.errors import Unavailable, Unsuitable
from fisherlens.jobs.live import Live
from fisherlens.jobs.queue import TaskQueue
from fisherlens.jobs.store import Store
from fisherlens.settings import Settings

REDIS_OPTIONS: dict[str, Any] = {
    "protocol": 2,  # with no greeting to exchange, a new work process connects at once
    "driver_info": None,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "max_connections": 10_000,  # a thread that finds none free would fail, and not wait
}


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        detail = "Set FISHERLENS_REDIS_URL to the Redis server that the API and workers share."
        raise InvalidInput("bad_setting", detail)
    return settings.redis_url.get_secret_value()


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # One retry replaces a pooled connection that a restart of Redis has cut, or that a
        # failover has left on a replica.
        retry = Retry(NoBackoff(), 1)
        retry.update_supported_errors([ReadOnlyError])
        self.redis = Redis.from_url(redis_url(settings), retry=retry, **REDIS_OPTIONS)
        folder = settings.store_folder
        self.store = Store(Folder(folder) if folder else Bucket(settings.store_url))
        self.queue = TaskQueue(self.redis)
        self.live = Live(self.redis)

    def prepare(self) -> None:
        """Refuses to start on what can never work. What is only out of reach may come back."""
        self.store.blobs.prepare()
        for probe in (self.store.probe, self.probe_redis):
            try:
                probe()
            except Unsuitable:
                raise
            except Unavailable, RedisError:
                pass

    def probe_redis(self) -> None:
        """Raises unless Redis takes a write."""
        try:
            about: Any = self.redis.info("cluster")
        except ResponseError as error:  # a cluster refuses the number of a database at once
            about = {"cluster_enabled": "cluster mode" in str(error)}
        if about.get("cluster_enabled"):
            detail = (
                "FISHERLENS_REDIS_URL names a Redis in cluster mode, on which rq cannot run. "
                "Use a single server, with replicas if you wish."
            )
            raise Unsuitable("redis_cluster", detail)
        try:
            self.redis.set("fisherlens:probe", 1, ex=1)
        except ReadOnlyError as error:
            detail = "Redis is a read-only replica. FISHERLENS_REDIS_URL must lead to the primary."
            raise Unavailable("redis_unavailable", detail) from error
