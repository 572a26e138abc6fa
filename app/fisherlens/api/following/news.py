"""Tells the requests that follow a job, by a wait or a stream, when to look at it again."""

import asyncio
from collections import Counter, OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import compress, islice

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

from fisherlens.api.connections import count_connections
from fisherlens.api.following.redis_watch import RedisWatch
from fisherlens.api.following.sharing import SharedTasks, wait_for_any
from fisherlens.api.problems import TooManyWaits
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.live import ended_key, live_keys
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.records import StoredJob

RETRY_SECONDS = 0.5  # before a follower reads again what it could not

_LOOK_SECONDS = 1.0  # the store is the truth, so it is asked however quiet Redis is
_JOBS_PER_LOOK = 200  # more take turns, so that the cost does not grow with their number
_FOLLOWERS_SHARE = 0.75  # of the connections; the rest are for requests that are answered at once
_READERS = 4  # threads: enough to hide a bucket's latency, and few enough to leave the loop the GIL


@dataclass(eq=False)
class Followed:
    """A job, as all who follow it share it."""

    owner: str
    id: str
    # Done when there is no more to wait for: the job has ended or is gone, or the API is closing.
    over: asyncio.Task[None] = field(init=False)
    followers: int = 0
    _turns: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def take_turn(self, seconds: float = 0) -> None:
        """Followers go on one at a time, so that other requests are served between them."""
        async with self._turns:
            await asyncio.sleep(seconds)


class News:
    def __init__(self, backend: Backend) -> None:
        self.shared = SharedTasks()
        self.closing = False
        self._store = backend.store
        self._redis = RedisWatch(backend.settings)
        self._room = int(_FOLLOWERS_SHARE * count_connections(backend.settings))
        self._jobs: OrderedDict[tuple[str, str], Followed] = OrderedDict()
        self._held: Counter[str] = Counter()
        self._readers: dict[tuple[str, bool], CapacityLimiter] = defaultdict(
            lambda: CapacityLimiter(_READERS)
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._redis.run()), group.create_task(self._watch_store())]
            yield
            for task in tasks:
                task.cancel()

    def close(self) -> None:
        self.closing = True
        for job in self._jobs.values():
            job.over.cancel()

    @contextmanager
    def follow(self, owner: str, id: str) -> Iterator[Followed]:
        """The job must be known to be the owner's before anything is told of it."""
        # No key may hold more places than it leaves free, so there is room for the next key.
        if self._held[owner] >= self._room - self._held.total():
            raise TooManyWaits(
                "too_many_waits",
                f"Your key has {self._held[owner]:,} streams and waiting requests open, which is "
                "its share of the service's connections. Close some, or poll.",
            )
        if (owner, id) not in self._jobs:
            self._add(Followed(owner, id))
        job = self._jobs[owner, id]
        job.followers += 1
        self._held[owner] += 1
        try:
            yield job
        finally:
            self._held[owner] -= 1
            job.followers -= 1
            if not job.followers:
                self._jobs.pop((owner, id)).over.cancel()

    async def wait_for_points(self, job: Followed) -> None:
        """Returns when Redis has any point of the job, or it is over."""
        with self.shared.join(self._redis.wait_for_entry, live_keys(job.id)[0]) as points:
            await wait_for_any(points, job.over)

    async def read[T](self, owner: str, look: Callable[[], T], *, needs_redis: bool) -> T:
        """Runs in threads of the key's own. A frozen Redis holds up only the reads that need it."""
        return await run_sync(look, limiter=self._readers[owner, needs_redis])

    def has_ended(self, owner: str, id: str) -> bool:
        """Asks the store alone."""
        return read_outcome(self._store, self._store.get(StoredJob, owner, id)) is not None

    def _add(self, job: Followed) -> None:
        job.over = asyncio.create_task(self._redis.wait_for_entry(ended_key(job.id)))
        self._jobs[job.owner, job.id] = job
        if self.closing:
            job.over.cancel()

    async def _watch_store(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            jobs = list(islice(self._jobs.values(), _JOBS_PER_LOOK))
            for job in jobs:
                self._jobs.move_to_end((job.owner, job.id))
            if jobs:
                found = await asyncio.to_thread(self._store.blobs.map, self._is_over, jobs)
                for job in compress(jobs, found):
                    job.over.cancel()

    def _is_over(self, job: Followed) -> bool:
        try:
            return self.has_ended(job.owner, job.id)
        except Unavailable:
            return False
        except Exception:  # deleted or damaged, which its followers will find and report
            return True
