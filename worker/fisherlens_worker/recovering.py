"""Recovery runs in a child of whichever worker holds its lease, so no job waits for it."""

import time
from itertools import count
from multiprocessing.process import BaseProcess

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.queue import Task
from fisherlens.jobs.recovery import recover, tidy
from fisherlens_worker import children

_TASK = Task(owner="service", job_id="recovery")
_HANDOVER_SECONDS = 0.75  # for the lease's last holder to notice that it has lost it
_PAUSE_SECONDS = 2
_ROUNDS_TO_TIDY = 300


class Recovering:
    def __init__(self, backend: Backend, worker: str) -> None:
        self._backend = backend
        self._worker = worker
        self._child: BaseProcess | None = None
        self._resting_until = 0.0

    def attend(self) -> None:
        if time.monotonic() < self._resting_until:
            return
        if self._child and not self._child.is_alive():  # another host may yet reach the store
            self._resting_until = time.monotonic() + _PAUSE_SECONDS
            self.resign()
        elif not self._backend.queue.hold(_TASK, self._worker):
            self._stop_child()
        elif self._child is None:
            self._child = children.start(self._backend.settings, _keep_recovering)

    def resign(self) -> None:
        self._stop_child()
        self._backend.queue.release(_TASK, self._worker)

    def _stop_child(self) -> None:
        if self._child:
            children.stop(self._child)
            self._child = None


def _keep_recovering(backend: Backend) -> None:
    time.sleep(_HANDOVER_SECONDS)
    for rounds in count():
        recover(backend)
        if rounds % _ROUNDS_TO_TIDY == 0:
            tidy(backend)
        time.sleep(_PAUSE_SECONDS)
