"""Carries a fit's points to Redis in batches, from a thread, so that the solver never waits."""

import math
import threading
import time
from contextlib import suppress
from typing import Self

from redis import RedisError

from fisherlens.core.progress import Observer
from fisherlens.core.result import finite_or_none
from fisherlens.jobs.history import RawPoint
from fisherlens.jobs.live import BATCH_POINTS, Latest, Live, Run
from fisherlens.jobs.queue import Task
from fisherlens.jobs.records import StoredJob, now
from fisherlens.jobs.replies import Point

_FLUSH_SECONDS = 0.05


class Stream(Observer):
    def __init__(self, live: Live, job: StoredJob, task: Task, worker: str, attempt: int) -> None:
        self._live = live
        self._task = task
        self._worker = worker
        self._attempt = attempt
        self._started_at = now()
        self._started = time.perf_counter()
        self._better = max if job.direction == "max" else min
        self._best: float | None = None
        self._points: list[RawPoint] = []
        self._sent = 0
        self._phase = "loading"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, daemon=True)

    @property
    def run(self) -> Run:
        return Run(self._attempt, self._started_at, self._points)

    def step(self, iteration: int, J: float, *, start: int = 0, log_J: float | None = None) -> None:
        if not math.isnan(J):
            self._best = J if self._best is None else self._better(self._best, J)
        self._points.append(
            {
                "iteration": int(iteration),
                "start": int(start),
                "attempt": self._attempt,
                "J": finite_or_none(J),
                "best_J": finite_or_none(self._best),
                "log_J": finite_or_none(log_J),
                "elapsed": round(time.perf_counter() - self._started, 6),
            }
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

    def _flush(self) -> None:
        total = len(self._points)
        point = Point(**self._points[total - 1]) if total else None
        latest = Latest(
            attempt=self._attempt, started_at=self._started_at, phase=self._phase, point=point
        )
        while True:
            batch = self._points[self._sent : min(self._sent + BATCH_POINTS, total)]
            sent = self._live.append(
                self._task.job_id, self._task.lease, self._worker, latest, self._sent, batch
            )
            if sent is None:
                return
            self._sent = sent
            if sent >= total:
                return
