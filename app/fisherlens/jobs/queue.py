"""Tasks on the rq queues, one for each lane, and the leases of the workers that run them.

rq only delivers a task. Its own records of running jobs take minutes to notice a dead worker and
vanish with Redis, so a running task is marked by a short lease, and recovery works from the store.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from redis import Redis
from rq import Queue
from rq.job import Job as Delivery
from rq.serializers import JSONSerializer

from fisherlens.jobs.lanes import Lane
from fisherlens.jobs.live import ended_key, lease_key, live_keys
from fisherlens.jobs.records import StoredJob

FIT = "fit"
LEASE_SECONDS = 6

_LANES = "fisherlens:lanes"  # sorted by when each was last served
_BELL = "fisherlens:bell"  # a list that idle workers block on, as they cannot on lanes yet to come
_MOST_RINGS = 1000  # one wakes one worker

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

    def rq(self, lane: Lane) -> Queue:
        return Queue(lane.name, connection=self._redis, serializer=JSONSerializer)

    def put(self, job: StoredJob, tasks: Iterable[Task], *, at_front: bool = False) -> None:
        """Putting a task twice is harmless: its lease and its job's outcome turn the copy away."""
        queue = self.rq(Lane.of(job))
        with self._redis.pipeline() as pipeline:
            for task in tasks:
                queue.enqueue_call(
                    "fisherlens_worker.tasks.run",
                    job_id=task.name,
                    timeout=job.time_limit,
                    meta={"memory": job.memory},
                    at_front=at_front,
                    pipeline=pipeline,
                )
                pipeline.rpush(_BELL, 1)
            pipeline.ltrim(_BELL, 0, _MOST_RINGS)
            pipeline.expire(_BELL, 1)
            pipeline.zadd(_LANES, {queue.name: 0}, nx=True)
            pipeline.execute()

    def wait_for_bell(self, seconds: float) -> None:
        self._redis.blpop([_BELL], seconds)

    def depths(self) -> dict[Lane, int]:
        """Of the lanes that have tasks, beginning with the one that was served longest ago."""
        names: Any = self._redis.zrange(_LANES, 0, -1)
        lanes = [Lane.parse(name.decode()) for name in names]
        with self._redis.pipeline(transaction=False) as pipeline:
            for lane in lanes:
                pipeline.llen(self.rq(lane).key)
            depths = pipeline.execute()
        return {lane: depth for lane, depth in zip(lanes, depths, strict=True) if depth}

    def depth(self) -> int:
        return sum(self.depths().values())

    def waiting(self, lanes: Iterable[Lane]) -> set[Task]:
        return {Task.parse(name) for lane in lanes for name in self.rq(lane).get_job_ids()}

    def memory_of_next(self, lane: Lane) -> int:
        return sum(delivery.meta["memory"] for delivery in self.rq(lane).get_jobs(0, 1))

    def take(self, lane: Lane) -> tuple[Delivery, Queue] | None:
        self._redis.zadd(_LANES, {lane.name: time.time()})
        return Queue.dequeue_any([self.rq(lane)], None, self._redis, serializer=JSONSerializer)

    def remove(self, lane: Lane, tasks: Iterable[Task]) -> None:
        queue = self.rq(lane)
        with self._redis.pipeline() as pipeline:
            for task in tasks:
                pipeline.lrem(queue.key, 0, task.name)
                pipeline.lrem(queue.intermediate_queue_key, 0, task.name)
                pipeline.delete(Delivery.key_for(task.name))
            pipeline.execute()

    def is_leased(self, task: Task) -> bool:
        return bool(self._redis.exists(task.lease))

    def hold(self, task: Task, worker: str) -> bool:
        """False if the job has ended or another worker has the task."""
        keys = (task.lease, ended_key(task.job_id), *live_keys(task.job_id))
        return bool(self._redis.eval(_HOLD, len(keys), *keys, worker, LEASE_SECONDS))

    def release(self, task: Task, worker: str) -> None:
        self._redis.eval(_RELEASE, 1, task.lease, worker)
