"""What Redis knows of an unfinished job. Every key here expires, so none can be left behind."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import batched
from typing import Any, Self, cast

import orjson
from redis import Redis

from fisherlens.jobs.history import Cursor, RawPoint
from fisherlens.jobs.records import Failure
from fisherlens.jobs.replies import Shape

_BATCH_POINTS = 250
_PAGE_BATCHES = 100

# An entry holds a batch of points, and its id is the cursor that follows them. Only the lease's
# holder may write, and only onto as many points as it believes the stream to have; with none, it
# replaces the stream. The reply is how many the stream has now, or 0 to ask for them all.
_APPEND = """
local stream, state, lease, ended = unpack(KEYS)
local worker, sent, total, latest = unpack(ARGV, 1, 4)
if redis.call('GET', lease) ~= worker or redis.call('EXISTS', ended) == 1 then return -1 end
if sent == '0' then
  redis.call('DEL', stream)
elseif redis.call('HGET', state, 'count') ~= sent then
  return 0
end
for place = 5, #ARGV, 2 do redis.call('XADD', stream, ARGV[place], 'points', ARGV[place + 1]) end
redis.call('HSET', state, 'count', total, 'latest', latest)
redis.call('EXPIRE', stream, 60)
redis.call('EXPIRE', state, 60)
return tonumber(total)
"""


def lease_key(job_id: str, part: str) -> str:
    return f"fisherlens:{job_id}:lease:{part}"


def ended_key(job_id: str) -> str:
    """A stream, so that one blocking read can wait for points and for the end."""
    return f"fisherlens:{job_id}:ended"


def live_keys(job_id: str) -> tuple[str, str]:
    """The stream of points, and the hash that tells of the attempt."""
    return f"fisherlens:{job_id}:progress", f"fisherlens:{job_id}:state"


class Latest(Shape):
    attempt: int
    started_at: datetime
    phase: str
    point: RawPoint | None
    best: RawPoint | None


@dataclass(frozen=True)
class Run:
    """As much of an attempt as has happened."""

    attempt: int | None = None
    started_at: datetime | None = None
    points: list[RawPoint] = field(default_factory=list)

    @classmethod
    def of(cls, latest: Latest, kept: Iterable[RawPoint]) -> Self:
        """The best point and the last are put back, if they were thinned out."""
        points = {each["index"]: each for each in (*kept, latest.best, latest.point) if each}
        return cls(latest.attempt, latest.started_at, [points[index] for index in sorted(points)])


class Live:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def append(
        self, job_id: str, lease: str, worker: str, latest: Latest, sent: int, new: list[RawPoint]
    ) -> int | None:
        """Gives the number of points that Redis has of this attempt; None without the lease."""
        keys = (*live_keys(job_id), lease, ended_key(job_id))
        values: list[Any] = [worker, sent, sent + len(new), latest.model_dump_json()]
        for batch in batched(new, _BATCH_POINTS, strict=False):
            values += [str(Cursor.after(batch[-1])), orjson.dumps(batch)]
        count = self._redis.eval(_APPEND, len(keys), *keys, *values)
        return None if count == -1 else cast(int, count)

    def latest(self, job_id: str) -> Latest | None:
        text = self._redis.hget(live_keys(job_id)[1], "latest")
        return Latest.model_validate_json(text) if text else None

    def count_leases(self, leases: Sequence[str]) -> int:
        return self._redis.exists(*leases)

    def points(self, job_id: str, after: Cursor) -> tuple[list[RawPoint], Cursor]:
        """The last page ends with the newest point, though thinning may not keep that."""
        batches, latest = self._read(job_id, after, _PAGE_BATCHES)
        points = [point for batch in batches for point in batch]
        if (
            latest
            and latest.point
            and len(batches) < _PAGE_BATCHES
            and latest.point not in points[-1:]
        ):
            points.append(latest.point)
        unread = points[bisect_right(points, after, key=Cursor.after) :]
        return unread, Cursor.after(unread[-1]) if unread else after

    def run(self, job_id: str) -> Run:
        batches, latest = self._read(job_id, Cursor(), None)
        return Run.of(latest, (point for batch in batches for point in batch)) if latest else Run()

    def _read(
        self, job_id: str, after: Cursor, most: int | None
    ) -> tuple[list[list[RawPoint]], Latest | None]:
        stream, state = live_keys(job_id)
        with self._redis.pipeline() as transaction:
            transaction.xrange(stream, f"({after}", count=most)
            transaction.hget(state, "latest")
            entries, text = transaction.execute()
        batches = [orjson.loads(values[b"points"]) for _, values in entries]
        return batches, Latest.model_validate_json(text) if text else None

    def note_fault(self, job_id: str, fault: Failure) -> None:
        state = live_keys(job_id)[1]
        with self._redis.pipeline() as pipeline:
            pipeline.hset(state, "fault", fault.model_dump_json())
            pipeline.expire(state, 60)
            pipeline.execute()

    def fault(self, job_id: str) -> Failure | None:
        text = self._redis.hget(live_keys(job_id)[1], "fault")
        return Failure.model_validate_json(text) if text else None

    def announce_end(self, job_id: str) -> None:
        """Wakes those who wait for the job, and tells any worker still on it to stop."""
        with self._redis.pipeline() as pipeline:
            pipeline.xadd(ended_key(job_id), {"ended": 1})
            pipeline.expire(ended_key(job_id), 5)
            pipeline.delete(*live_keys(job_id))
            pipeline.execute()
