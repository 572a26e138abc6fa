"""The workers that are alive, and what each is running.

They are read from rq's records field by field. `Worker.all()` would build a worker for each, and
that raises the timeout of every connection in the pool to seven minutes.
"""

import os
from dataclasses import dataclass
from typing import Any

from redis import Redis
from rq.worker_registration import REDIS_WORKER_KEYS

from fisherlens.jobs.lanes import Lane

RUNNING = "fisherlens_running"  # a field of the record: the lane of each task, separated by spaces


@dataclass(frozen=True)
class LiveWorker:
    host: str
    running: list[Lane]


def live_workers(redis: Redis) -> list[LiveWorker]:
    """A worker's record expires soon after its last heartbeat."""
    members: Any = redis.smembers(REDIS_WORKER_KEYS)
    with redis.pipeline(transaction=False) as pipeline:
        for key in members:
            pipeline.hmget(key, ["hostname", RUNNING])
        records = pipeline.execute()
    return [
        LiveWorker(host.decode(), [Lane.parse(name) for name in running.decode().split()])
        for host, running in records
        if running is not None
    ]


def local_workers(redis: Redis) -> list[LiveWorker]:
    return [worker for worker in live_workers(redis) if worker.host == os.uname().nodename]


def forget_dead_workers(redis: Redis) -> None:
    """One that was only slow adds itself again with its next heartbeat."""
    for key in redis.sscan_iter(REDIS_WORKER_KEYS):
        if not redis.exists(key):
            redis.srem(REDIS_WORKER_KEYS, key)
