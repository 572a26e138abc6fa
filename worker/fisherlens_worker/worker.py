"""The rq worker. It takes tasks from the lanes in turn, and runs each in a child process."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from redis import RedisError
from rq import Queue, Worker, worker_registration
from rq.job import Job as Delivery
from rq.serializers import JSONSerializer
from rq.worker import WorkerStatus

from fisherlens.jobs.backend import REDIS_OPTIONS, Backend
from fisherlens.jobs.lanes import Lane, in_turn
from fisherlens.jobs.queue import LEASE_SECONDS
from fisherlens.jobs.records import now
from fisherlens.jobs.roster import RUNNING, live_workers
from fisherlens.processes import count_cores
from fisherlens.settings import Settings
from fisherlens_worker import children
from fisherlens_worker.recovering import Recovering
from fisherlens_worker.running import Running
from fisherlens_worker.warm_up import warm_up

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_RETRY_SECONDS = 1


def work(settings: Settings, started_file: Path | None) -> None:
    """Run tasks until SIGTERM or Ctrl-C, which lets those in hand finish."""
    children.set_up_process(settings)
    backend = Backend(settings)
    children.prepare_backend(settings)
    if children.can_fork():
        warm_up()
        gc.freeze()  # a collection in the child would copy every page that it looked at
    worker = LeaseWorker(backend)
    if started_file:
        started_file.touch()
    worker.work(logging_level="WARNING")


class LeaseWorker(Worker):
    """rq leaves its loop at most errors of Redis, so none of these methods lets one through."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(
            ["fisherlens"],  # only a name for `rq info`: the lanes are found as they appear
            connection=backend.redis,
            serializer=JSONSerializer,
            prepare_for_work=False,  # it would need Redis to be up already
        )
        self.hostname = os.uname().nodename
        self.pid = os.getpid()
        self.birth_date = now()
        self._backend = backend
        self._running = Running(backend, self.name)
        self._recovering = Recovering(backend, self.name)
        self._memory = backend.settings.max_job_bytes // count_cores()
        self._signals = 0

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Delivery, Queue] | None:
        queue = self._backend.queue
        while not self._stop_requested:
            with self._outlasting_redis():
                if self._running:
                    self._running.watch(_WATCH_SECONDS)
                self._report()
                self._recovering.attend()
                if taken := next(filter(None, map(queue.take, self._lanes_to_serve())), None):
                    return taken
                if not self._running:
                    queue.wait_for_bell(_WATCH_SECONDS)
        return None

    def _lanes_to_serve(self) -> list[Lane]:
        waiting = list(self._backend.queue.depths())
        if not waiting:
            return []
        workers = live_workers(self._backend.redis)
        running = [lane for worker in workers for lane in worker.running]
        lanes = in_turn(waiting, running)
        if not self._running:
            return lanes
        if all(work.seconds < _WATCH_SECONDS for work in self._running.values()):
            return []  # it may well be free in a moment
        unserved = [lane for lane in lanes if lane not in running]
        small = [lane for lane in unserved if lane.small]
        if not all(worker.running for worker in workers):
            return small  # a long job is better off with the worker that is free
        # Only the first, so that the worker empties for a job that is too large to join others.
        first_long = [lane for lane in unserved if not lane.small][:1]
        return small + [lane for lane in first_long if self._has_room_for(lane)]

    def _has_room_for(self, lane: Lane) -> bool:
        used = sum(work.memory for work in self._running.values())
        return used + self._backend.queue.memory_of_next(lane) <= self._memory

    def execute_job(self, job: Delivery, queue: Queue) -> None:
        """Returns once the task has begun. One that is dropped here is found by recovery."""
        with self._outlasting_redis():
            self._running.begin(job, Lane.parse(queue.name))

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        self._stop_requested = True
        self._signals += 1

    def teardown(self) -> None:
        """Waits for the tasks in hand, unless a second signal comes."""
        excusing = self._running.excuse()
        with suppress(RedisError):
            self._recovering.resign()
        while self._running and self._signals < 2:
            self._running.watch(_WATCH_SECONDS)
            self.heartbeat()
        self._running.abandon()
        for child in excusing:
            child.join()
        with suppress(RedisError):
            self.register_death()  # type: ignore[no-untyped-call]

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        with suppress(RedisError):
            self._report()

    def _report(self) -> None:
        """Writes the whole record each time, since Redis may have been emptied."""
        self.last_heartbeat = now()
        record = self.serialize() | {
            "state": (WorkerStatus.BUSY if self._running else WorkerStatus.IDLE).value,
            RUNNING: " ".join(work.lane.name for work in self._running.values()),
        }
        with self.connection.pipeline() as pipeline:
            pipeline.hset(self.key, mapping=record)
            pipeline.expire(self.key, LEASE_SECONDS)
            worker_registration.register(self, pipeline)
            pipeline.execute()

    @contextmanager
    def _outlasting_redis(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            log.warning("Redis is out of reach: %s", error)
            self.connection.connection_pool.disconnect()  # its name may lead elsewhere by now
            self._running.watch(_RETRY_SECONDS)

    @property
    def connection_timeout(self) -> int:
        return REDIS_OPTIONS["socket_timeout"]  # rq would raise it

    def bootstrap(self, *_: Any, **__: Any) -> None:
        """The first report registers the worker. rq's commands, and their thread, are not used."""

    def check_for_suspension(self, burst: bool) -> None:
        """A suspended worker would let its leases lapse."""

    @property
    def should_run_maintenance_tasks(self) -> bool:
        return False  # they are for rq's registries of jobs, which stay empty
