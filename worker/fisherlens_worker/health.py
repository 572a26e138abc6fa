"""A worker has no port, so its container's health check asks Redis about it."""

from contextlib import suppress

from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.roster import local_workers
from fisherlens.settings import Settings


def check_health(settings: Settings) -> None:
    with suppress(RedisError):
        if local_workers(Backend(settings).redis):
            return
    raise Unavailable("no_worker", "No worker on this host is in touch with Redis.")
