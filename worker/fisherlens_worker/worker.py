"""The forking rq worker. It holds a task's lease while a child process does the work.

The parent never touches the store: obstore hangs in the child of a process that has used it.
"""

import gc
import logging
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from redis import RedisError
from rq import Queue, Worker
from rq.exceptions import StopRequested
from rq.job import Job as Delivery
from rq.serializers import JSONSerializer
from rq.worker import WorkerStatus

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.queue import Task
from fisherlens.jobs.recovery import recover
from fisherlens.logs import configure_logs
from fisherlens.processes import die_with_parent, reuse_freed_memory
from fisherlens.settings import Settings
from fisherlens_worker import tasks
from fisherlens_worker.threads import use_one_thread
from fisherlens_worker.warm_up import warm_up

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_RECOVERY_SECONDS = 2
_TIDY_SECONDS = 600


def work(settings: Settings, started_file: Path | None) -> None:
    """Run tasks until SIGTERM or Ctrl-C, which lets the task in hand finish."""
    configure_logs(settings.log_level)
    backend = Backend(settings)
    use_one_thread()
    reuse_freed_memory()
    warm_up()
    gc.freeze()  # a collection in the child would copy every page that it looked at
    worker = LeaseWorker(backend)
    if started_file:
        started_file.touch()
    # rq leaves its loop at most errors of Redis, and a worker must outlast a restart of Redis.
    with suppress(StopRequested):
        while not worker.stopping:
            try:
                worker.work(logging_level="WARNING")
            except RedisError as error:
                log.warning("Redis is out of reach: %s", error)
            if not worker.stopping:
                time.sleep(1)


class LeaseWorker(Worker):
    max_connection_wait_time = 1.0

    def __init__(self, backend: Backend) -> None:
        super().__init__(
            backend.queue.rq,
            connection=backend.redis,
            serializer=JSONSerializer,
            maintenance_interval=_TIDY_SECONDS,
            prepare_for_work=False,  # it would need Redis to be up already
        )
        self.hostname = os.uname().nodename
        self.pid = os.getpid()
        self._backend = backend
        self._next_recovery = 0.0

    @property
    def stopping(self) -> bool:
        return self._stop_requested

    @property
    def dequeue_timeout(self) -> int:
        return 1  # an idle worker looks for lost jobs between waits

    def register_birth(self) -> None:
        self.connection.delete(self.key)  # left by this same worker before Redis went away
        super().register_birth()  # type: ignore[no-untyped-call]

    def subscribe(self) -> None:
        """rq's commands are not used, and a process that forks is safer with no thread."""

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        # Unlike rq's, this needs no Redis, which may be what is being shut down.
        again = self._stop_requested
        self._stop_requested = True
        if self.get_state() != WorkerStatus.BUSY:
            raise StopRequested
        if again and self.horse_pid:
            self.kill_horse()

    @property
    def should_run_maintenance_tasks(self) -> bool:
        return time.monotonic() >= self._next_recovery

    def run_maintenance_tasks(self) -> None:
        self._next_recovery = time.monotonic() + _RECOVERY_SECONDS / 2
        if self.connection.set("fisherlens:recovery", self.name, nx=True, ex=_RECOVERY_SECONDS):
            self._in_child(partial(recover, self._backend))
        if super().should_run_maintenance_tasks:
            super().run_maintenance_tasks()  # type: ignore[no-untyped-call]

    def execute_job(self, job: Delivery, queue: Queue) -> None:
        task = Task.parse(job.id)
        tasks_queue = self._backend.queue
        self.set_state(WorkerStatus.BUSY)
        try:
            held = tasks_queue.hold(task, self.name)
            tasks_queue.remove([task])
            if held:
                self._run_held(task, job, queue)
        finally:
            self._state = WorkerStatus.IDLE

    def _run_held(self, task: Task, job: Delivery, queue: Queue) -> None:
        limit = int(job.timeout or 0)
        status = self._watch(task, limit, partial(self.fork_work_horse, job, queue))
        if status is None:
            self._in_child(partial(tasks.time_out, self._backend, task, limit))
        elif os.WIFSIGNALED(status):
            name = signal.Signals(os.WTERMSIG(status)).name
            tasks.note_fault(self._backend, task, tasks.death(f"by {name}"))
        self._backend.queue.release(task, self.name)

    def _watch(self, task: Task, limit: int, fork: Callable[[], None]) -> int | None:
        """The child's wait status: 0 if it was told to stop, and None if it ran out of time."""
        # The child holds this pipe open while it lives, so its end wakes the parent at once.
        reader, writer = os.pipe()
        fork()
        os.close(writer)
        deadline = time.monotonic() + limit
        try:
            while not select.select([reader], [], [], _WATCH_SECONDS)[0]:
                late = time.monotonic() > deadline
                if late or not self._still_holds(task):
                    self.kill_horse()
                    self.wait_for_horse()
                    return None if late else 0
            return self.wait_for_horse()[1] or 0
        finally:
            os.close(reader)
            self._horse_pid = 0

    def _still_holds(self, task: Task) -> bool:
        try:
            self.heartbeat()
            return self._backend.queue.hold(task, self.name)
        except RedisError:
            return True  # the child needs only the store to finish

    def kill_horse(self, sig: signal.Signals = signal.SIGKILL) -> None:
        # rq kills the child's group, which is this process's own until the child has left it.
        with suppress(ProcessLookupError):
            os.kill(self.horse_pid, sig)

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        if not self.connection.hexists(self.key, "hostname"):  # Redis was emptied
            self.register_birth()
            self.set_state(self.get_state())
        super().heartbeat(timeout, pipeline)

    def main_work_horse(self, job: Delivery, queue: Queue) -> None:
        self._as_child(partial(tasks.run, self._backend, Task.parse(job.id), self.name))

    def _in_child(self, errand: Callable[[], Any]) -> None:
        if child := os.fork():
            os.waitpid(child, 0)
        else:
            self._as_child(errand)

    def _as_child(self, errand: Callable[[], Any]) -> None:
        try:
            self.setup_work_horse_signals()  # type: ignore[no-untyped-call]
            die_with_parent()
            errand()
        except (Unavailable, RedisError) as error:
            log.warning("left for recovery: %s", error)
        except BaseException:
            log.exception("left for recovery")
        finally:
            os._exit(0)
