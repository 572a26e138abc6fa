"""Histograms of job times. They are kept in Redis, since a work process lives for one job."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

from redis import Redis

from fisherlens.jobs.replies import Job

BOUNDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, math.inf)
_KEY = "fisherlens:timings"


@dataclass
class Timing:
    counts: list[float] = field(default_factory=lambda: [0.0] * len(BOUNDS))
    seconds: float = 0.0

    @property
    def cumulative(self) -> list[float]:
        return list(accumulate(self.counts))


def record_timings(redis: Redis, job: Job) -> None:
    with redis.pipeline(transaction=False) as pipeline:
        for stage, seconds in (("queue", job.queue_seconds), ("fit", job.fit_seconds)):
            if seconds is not None:
                series = f"{stage} {job.method} {job.status}"
                pipeline.hincrby(_KEY, f"{series} {bisect_left(BOUNDS, seconds)}")
                pipeline.hincrbyfloat(_KEY, f"{series} sum", seconds)
        pipeline.execute()


def read_timings(redis: Redis) -> dict[tuple[str, str, str], Timing]:
    """By stage (`queue` or `fit`), method and status."""
    timings: dict[tuple[str, str, str], Timing] = defaultdict(Timing)
    for name, value in redis.hscan_iter(_KEY):
        stage, method, status, slot = name.decode().split()
        if slot == "sum":
            timings[stage, method, status].seconds = float(value)
        else:
            timings[stage, method, status].counts[int(slot)] = float(value)
    return timings
