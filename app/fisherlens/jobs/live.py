"""What Redis knows of an unfinished job. Every key here expires, so none can be left behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, cast

import orjson
from redis import Redis

from fisherlens.jobs.history import Cursor, RawPoint
from fisherlens.jobs.records import Failure
from fisherlens.jobs.replies import Point, Shape

BATCH_POINTS = 250
_PAGE_BATCHES = 100

# An entry holds a batch of points, and its id is the cursor that follows them. Only the lease's
# holder may write. The reply is how many points the stream has, so a writer learns of a loss.
_APPEND = """
local stream, state, lease, ended = unpack(KEYS)
local worker, attempt, first, last, points, latest = unpack(ARGV)
if redis.call('GET', lease) ~= worker or redis.call('EXISTS', ended) == 1 then return -1 end
if redis.call('HGET', state, 'attempt') ~= attempt then
  redis.call('DEL', stream)
  redis.call('HSET', state, 'attempt', attempt, 'count', 0)
end
if redis.call('HGET', state, 'count') == first and last ~= first then
  redis.call('XADD', stream, attempt .. '-' .. last, 'points', points)
  redis.call('HSET', state, 'count', last)
end
redis.call('HSET', state, 'latest', latest)
redis.call('EXPIRE', stream, 60)
redis.call('EXPIRE', state, 60)
return tonumber(redis.call('HGET', state, 'count'))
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
    point: Point | None


@dataclass(frozen=True)
class Run:
    """As much of an attempt as has happened."""

    attempt: int | None = None
    started_at: datetime | None = None
    points: list[RawPoint] = field(default_factory=list)


class Live:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def append(
        self, job_id: str, lease: str, worker: str, latest: Latest, first: int, batch: Sequence[Any]
    ) -> int | None:
        """Gives the number of points that Redis has of this attempt; None without the lease."""
        keys = (*live_keys(job_id), lease, ended_key(job_id))
        values = (worker, latest.attempt, first, first + len(batch), orjson.dumps(batch))
        count = self._redis.eval(_APPEND, len(keys), *keys, *values, latest.model_dump_json())
        return None if count == -1 else cast(int, count)

    def latest(self, job_id: str) -> Latest | None:
        text = self._redis.hget(live_keys(job_id)[1], "latest")
        return Latest.model_validate_json(text) if text else None

    def count_leases(self, leases: Sequence[str]) -> int:
        return self._redis.exists(*leases)

    def points(
        self, job_id: str, after: Cursor, batches: int | None = _PAGE_BATCHES
    ) -> tuple[list[RawPoint], Cursor]:
        entries: Any = self._redis.xrange(live_keys(job_id)[0], f"({after}", count=batches)
        if not entries:
            return [], after
        points = [point for _, values in entries for point in orjson.loads(values[b"points"])]
        cursor = Cursor.parse(entries[-1][0].decode())
        unread = cursor.count - after.count_in(cursor.attempt)
        return points[-unread:], cursor

    def run(self, job_id: str) -> Run:
        latest = self.latest(job_id)
        if latest is None:
            return Run()
        points, _ = self.points(job_id, Cursor(), batches=None)
        return Run(latest.attempt, latest.started_at, points)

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
