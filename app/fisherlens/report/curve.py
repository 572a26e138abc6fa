"""The points of a job that has ended, thinned to what a plot can show."""

from collections import defaultdict
from typing import Any

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.history import Cursor
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.views import read_progress

_MOST_POINTS = 10_000
_FIRST_POINTS = 20  # of each start are all kept, since that is where J moves most
_FIELDS = ("start", "iteration", "J", "log_J")


def curve_of(backend: Backend, job: StoredJob) -> list[dict[str, Any]]:
    starts: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    page = None
    while page is None or (page.points and not page.done):
        page = read_progress(backend, job, page.next if page else Cursor())
        for point in page.points:
            starts[point["start"]].append(tuple(map(point.get, _FIELDS)))
    stride = 1 + sum(map(len, starts.values())) // _MOST_POINTS
    return [
        dict(zip(_FIELDS, point, strict=True))
        for points in starts.values()
        for point in (*points[:-1][:_FIRST_POINTS], *points[_FIRST_POINTS:-1:stride], points[-1])
    ]
