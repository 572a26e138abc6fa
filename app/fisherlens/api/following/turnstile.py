"""Keeps a burst of requests from holding up the connections that come after it."""

import asyncio

_YIELDS = 2  # uvloop runs its ready tasks twice for each look at the sockets
_MOST_PAUSES = 100  # so that arrivals that never stop only slow the line


class Turnstile:
    """Lets requests through one at a time, and holds them back while more are arriving.

    The loop accepts one connection each time round. If it also served one each time, a new caller
    would wait in the kernel's queue until the whole burst had been served.
    """

    def __init__(self) -> None:
        self._line = asyncio.Lock()
        self._arrivals = 0

    async def enter(self) -> None:
        self._arrivals += 1
        async with self._line:
            for _ in range(_MOST_PAUSES):
                arrivals = self._arrivals
                for _ in range(_YIELDS):
                    await asyncio.sleep(0)
                if self._arrivals == arrivals:
                    return
