"""Large work takes turns, which bounds memory and leaves threads free for polling.

A request's size says little of what it unpacks to, or of its reply. So work starts as if it were
light, and calls `claim` before it makes anything large. If the claim is too much, the work is
dropped and starts again in a turn. It must therefore change nothing before its last claim.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from anyio import CapacityLimiter, Event, Semaphore
from anyio.to_thread import run_sync

LIGHT_BYTES = 4 * 2**20  # a few milliseconds of work
_LIGHT_THREADS = 8  # of each owner: enough to overlap its waits for the store

_has_turn = ContextVar("has_turn", default=False)


class _NeedsTurn(BaseException):
    """Not an Exception, which a reader would take for a damaged file."""


def claim(size: int) -> None:
    """Say that the work in hand is about to take so many bytes."""
    if size > LIGHT_BYTES and not _has_turn.get():
        raise _NeedsTurn


def has_turn() -> bool:
    return _has_turn.get()


class _Share:
    """What one owner may use at once."""

    def __init__(self, turns: int) -> None:
        self.light = CapacityLimiter(_LIGHT_THREADS)
        self.turns = Semaphore(turns)
        self.unsent = 0  # bytes of its replies that wait on disk
        self.sent = Event()


class Turns:
    """Used from the event loop only."""

    def __init__(self, each: int, most_unsent: int) -> None:
        self._most_unsent = most_unsent
        self._shares: defaultdict[str, _Share] = defaultdict(lambda: _Share(each))
        self._turns = CapacityLimiter(each + 1)  # so that no one owner can hold them all

    async def run[T](
        self, owner: str, work: Callable[[], T], size: int = 0, *, quick: bool = False
    ) -> T:
        """`size` is what the work is known to take. If it is `quick`, it needs no thread."""
        if size <= LIGHT_BYTES:
            with suppress(_NeedsTurn):
                return work() if quick else await run_sync(work, limiter=self._shares[owner].light)
        share = self._shares[owner]
        async with share.turns:
            while share.unsent > self._most_unsent:
                await share.sent.wait()
            return await run_sync(_in_turn, work, limiter=self._turns)

    @contextmanager
    def sending(self, owner: str, size: int) -> Iterator[None]:
        """A slow reader holds no turn, but its owner cannot fill the disk with replies."""
        share = self._shares[owner]
        share.unsent += size
        try:
            yield
        finally:
            share.unsent -= size
            share.sent.set()
            share.sent = Event()


def _in_turn[T](work: Callable[[], T]) -> T:
    _has_turn.set(True)  # in this call's own copy of the context
    return work()
