"""The tasks that one worker is running, each in a child process and under a lease."""

import math
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from redis import RedisError
from rq.job import Job as Delivery

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.lanes import Lane
from fisherlens.jobs.queue import Task
from fisherlens_worker import children, tasks
from fisherlens_worker.attempts import death, excuse_attempt, note_fault


@dataclass(kw_only=True)
class Work:
    lane: Lane
    child: BaseProcess
    memory: int
    time_limit: float
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began


class Running(dict[Task, Work]):
    def __init__(self, backend: Backend, worker: str) -> None:
        super().__init__()
        self._backend = backend
        self._worker = worker

    def begin(self, delivery: Delivery, lane: Lane) -> None:
        task = Task.parse(delivery.id)
        held = task not in self and self._backend.queue.hold(task, self._worker)
        self._backend.queue.remove(lane, [task])
        if held:
            self[task] = Work(
                lane=lane,
                child=children.start(self._backend.settings, tasks.run, task, self._worker),
                memory=delivery.meta["memory"],
                time_limit=delivery.timeout or math.inf,
            )

    def watch(self, seconds: float) -> None:
        """Waits that long, or until a child ends, and then sees to each."""
        ended = wait([work.child.sentinel for work in self.values()], seconds)
        for task, work in list(self.items()):
            if work.child.sentinel in ended:
                self._note_end(task, work)
                self._drop(task)
            elif not self._still_holds(task):
                self._drop(task)
            elif work.seconds > work.time_limit:
                self._time_out(task, work)

    def excuse(self) -> list[BaseProcess]:
        return [children.start(self._backend.settings, excuse_attempt, task) for task in self]

    def abandon(self) -> None:
        for task in list(self):
            self._drop(task)

    def _note_end(self, task: Task, work: Work) -> None:
        work.child.join()
        if (status := work.child.exitcode or 0) < 0:
            note_fault(self._backend, task, death(f"by {signal.Signals(-status).name}"))

    def _still_holds(self, task: Task) -> bool:
        try:
            return self._backend.queue.hold(task, self._worker)
        except RedisError:
            return True  # the child needs only the store to finish

    def _time_out(self, task: Task, work: Work) -> None:
        """The lease is kept until the failure is stored, or the job would be started again."""
        children.stop(work.child)
        work.child = children.start(self._backend.settings, tasks.time_out, task, work.time_limit)
        work.time_limit = math.inf

    def _drop(self, task: Task) -> None:
        children.stop(self.pop(task).child)
        with suppress(RedisError):  # then the lease lapses
            self._backend.queue.release(task, self._worker)
