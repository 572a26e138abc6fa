"""Prometheus metrics: this process's request times, and the whole service's queue and job times."""

from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString
from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.roster import live_workers
from fisherlens.jobs.timings import BOUNDS, read_timings

_REQUEST_BOUNDS = (0.001, 0.003, *BOUNDS)
_STAGES = {"queue": "Time from submission to start", "fit": "Time from start to end"}


class Metrics:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "fisherlens_request_seconds",
            "Time to answer a request",
            ("method", "route", "status"),
            buckets=_REQUEST_BOUNDS,
            registry=self._registry,
        )
        self._series: dict[tuple[str, str, int], Histogram] = {}

    def observe_request(self, method: str, route: str, status: int, seconds: float) -> None:
        labels = (method, route, status)
        if labels not in self._series:
            known = method if method in HTTPMethod.__members__ else "other"
            self._series[labels] = self._requests.labels(known, route, status)
        self._series[labels].observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        try:
            shared = [*self._queue(), *self._job_times()]
        except RedisError:
            shared = []
        yield GaugeMetricFamily("fisherlens_redis_up", "Whether Redis answers", int(bool(shared)))
        yield from shared

    def _queue(self) -> Iterator[Metric]:
        depth = self._backend.queue.depth()
        yield GaugeMetricFamily("fisherlens_queue_depth", "Tasks waiting", depth)
        busy = [bool(worker.running) for worker in live_workers(self._backend.redis)]
        workers = GaugeMetricFamily("fisherlens_workers", "Workers by state", labels=["state"])
        workers.add_metric(["idle"], busy.count(False))
        workers.add_metric(["busy"], busy.count(True))
        yield workers

    def _job_times(self) -> Iterator[Metric]:
        families = {
            stage: HistogramMetricFamily(
                f"fisherlens_job_{stage}_seconds", text, labels=["method", "status"]
            )
            for stage, text in _STAGES.items()
        }
        for (stage, *labels), timing in read_timings(self._backend.redis).items():
            buckets = list(zip(map(floatToGoString, BOUNDS), timing.cumulative, strict=True))
            families[stage].add_metric(labels, buckets, timing.seconds)
        yield from families.values()
