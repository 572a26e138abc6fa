"""Tasks on the rq queue, and the leases of the workers that run them.

rq only delivers a task. Its own records of running jobs take minutes to notice a dead worker and
vanish with Redis, so a running task is marked by a short lease, and recovery works from the store.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from redis import Redis
from rq import Queue
from rq.job import Job as Delivery
from rq.serializers import JSONSerializer
from rq.worker import BaseWorker

from fisherlens.jobs.live import ended_key, lease_key, live_keys
from fisherlens.jobs.records import StoredJob, now

FIT = "fit"
LEASE_SECONDS = 6

# Takes the lease or extends it. A lease that Redis forgot is simply taken again.
_HOLD = """
local holder = redis.call('GET', KEYS[1])
if redis.call('EXISTS', KEYS[2]) == 1 or (holder and holder ~= ARGV[1]) then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
for index = 3, #KEYS do redis.call('EXPIRE', KEYS[index], 60) end
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


@dataclass(frozen=True)
class Task:
    """One rq job: a job's fit, or the gathering of one of its shards."""

    owner: str
    job_id: str
    part: str = FIT  # or a shard's position

    @classmethod
    def of(cls, job: StoredJob, part: str = FIT) -> Self:
        return cls(job.owner, job.id, part)

    @classmethod
    def parse(cls, name: str) -> Self:
        return cls(*name.split("-"))

    @property
    def name(self) -> str:
        return f"{self.owner}-{self.job_id}-{self.part}"

    @property
    def lease(self) -> str:
        return lease_key(self.job_id, self.part)


def shard_tasks(job: StoredJob) -> list[Task]:
    return [Task.of(job, str(position)) for position in range(len(job.shards))]


def all_tasks(job: StoredJob) -> list[Task]:
    return [*shard_tasks(job), Task.of(job)]


class TaskQueue:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        # One queue: a worker on several can lose a job that it has just taken.
        self.rq = Queue("fisherlens", connection=redis, serializer=JSONSerializer)

    def put(self, tasks: Iterable[Task], time_limit: int, *, at_front: bool = False) -> None:
        """Putting a task twice is harmless: its lease and its job's outcome turn the copy away."""
        with self._redis.pipeline() as pipeline:
            for task in tasks:
                self.rq.enqueue_call(
                    "fisherlens_worker.tasks.run",
                    job_id=task.name,
                    timeout=time_limit,
                    failure_ttl=60,
                    at_front=at_front,
                    pipeline=pipeline,
                )
            pipeline.execute()

    def remove(self, tasks: Iterable[Task]) -> None:
        with self._redis.pipeline() as pipeline:
            for task in tasks:
                pipeline.lrem(self.rq.key, 0, task.name)
                pipeline.lrem(self.rq.intermediate_queue_key, 0, task.name)
                pipeline.delete(Delivery.key_for(task.name))
            pipeline.execute()

    def waiting(self) -> set[Task]:
        return {Task.parse(name) for name in self.rq.get_job_ids()}

    def workers(self) -> list[BaseWorker]:
        """Those heard from lately; rq itself remembers a dead worker for minutes."""
        since = now() - timedelta(seconds=LEASE_SECONDS)
        known = BaseWorker.all(queue=self.rq, serializer=JSONSerializer)
        return [each for each in known if each.last_heartbeat and each.last_heartbeat > since]

    def local_workers(self) -> list[BaseWorker]:
        return [each for each in self.workers() if each.hostname == os.uname().nodename]

    def is_leased(self, task: Task) -> bool:
        return bool(self._redis.exists(task.lease))

    def hold(self, task: Task, worker: str) -> bool:
        """False if the job has ended or another worker has the task."""
        keys = (task.lease, ended_key(task.job_id), *live_keys(task.job_id))
        return bool(self._redis.eval(_HOLD, len(keys), *keys, worker, LEASE_SECONDS))

    def release(self, task: Task, worker: str) -> None:
        self._redis.eval(_RELEASE, 1, task.lease, worker)
