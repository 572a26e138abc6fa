"""Work that is done once for all the requests that want it at the same time."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Iterator
from contextlib import contextmanager
from typing import Any


class SharedTasks:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}
        self._users: Counter[Hashable] = Counter()

    @contextmanager
    def join[T](
        self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable
    ) -> Iterator[asyncio.Task[T]]:
        """The one task of this call. It, or its result, lasts until its last user has left.

        Wait for it with `asyncio.wait`: a user that is cancelled in a bare `await` cancels it too.
        """
        call = (work, *arguments)
        if call not in self._tasks:
            self._tasks[call] = asyncio.create_task(work(*arguments))
        self._users[call] += 1
        try:
            yield self._tasks[call]
        finally:
            self._users[call] -= 1
            if not self._users[call]:
                del self._users[call]
                self._tasks.pop(call).cancel()


async def wait_for_any(*tasks: asyncio.Future[Any], seconds: float | None = None) -> None:
    await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
