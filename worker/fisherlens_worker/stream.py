"""Carries a fit's points to Redis in batches, from a thread, so that the solver never waits."""

import threading
import time
from contextlib import suppress
from typing import Self

from redis import RedisError

from fisherlens.core.progress import Observer
from fisherlens.jobs.live import Latest, Live, Run
from fisherlens.jobs.queue import Task
from fisherlens.jobs.records import StoredJob, now
from fisherlens_worker.points import Points

_FLUSH_SECONDS = 0.05


class Stream(Observer):
    def __init__(self, live: Live, job: StoredJob, task: Task, worker: str, attempt: int) -> None:
        self._live = live
        self._task = task
        self._worker = worker
        self._attempt = attempt
        self._started_at = now()
        self._started = time.perf_counter()
        self._points = Points(job.direction, attempt)
        self._sending = self._points.kept
        self._sent = 0  # of that list
        self._phase = "loading"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, daemon=True)

    @property
    def run(self) -> Run:
        return Run.of(self._latest(), self._points.kept)

    def step(self, iteration: int, J: float, *, start: int = 0, log_J: float | None = None) -> None:
        elapsed = time.perf_counter() - self._started
        self._points.add(
            iteration=int(iteration), start=int(start), J=J, log_J=log_J, elapsed=elapsed
        )

    def phase(self, name: str) -> None:
        self._phase = name

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _keep_flushing(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(_FLUSH_SECONDS)
            with suppress(RedisError):  # the points are kept, and sent when Redis is back
                self._flush()

    def _latest(self) -> Latest:
        return Latest(
            attempt=self._attempt,
            started_at=self._started_at,
            phase=self._phase,
            point=self._points.last,
            best=self._points.best,
        )

    def _flush(self) -> None:
        """If Redis has lost the earlier points, it says 0, and the next flush sends them all."""
        latest = self._latest()
        if self._sending is not self._points.kept:  # thinned
            self._sending = self._points.kept
            self._sent = 0
        # The solver runs on meanwhile, and no point may be ahead of the latest.
        newest = latest.point["index"] if latest.point else -1
        new = [point for point in self._sending[self._sent :] if point["index"] <= newest]
        task = self._task
        sent = self._live.append(task.job_id, task.lease, self._worker, latest, self._sent, new)
        self._sent = sent or 0
