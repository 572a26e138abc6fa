"""Closes connections whose clients have fallen silent, which uvicorn does only between requests."""

import asyncio
import heapq
import math
import socket
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fisherlens.processes import count_descriptors
from fisherlens.settings import Settings

_CONNECTIONS_SHARE = 0.75  # of the descriptors; the rest are for the store, uploads and Redis
_EVICTED_SHARE = 0.05  # at once, since finding them takes a look at every connection
# Left alone, the kernel takes megabytes for each reader, and a slow one would seem to stand still.
_UNSENT_BYTES = 256 * 2**10
_TCP_NOTSENT_LOWAT = 0x201 if sys.platform == "darwin" else 25  # some builds of Python lack it


def count_connections(settings: Settings) -> int:
    """How many the API keeps open at most."""
    return min(settings.max_connections, int(_CONNECTIONS_SHARE * count_descriptors()))


def count_descriptors_needed(settings: Settings) -> int:
    return math.ceil(settings.max_connections / _CONNECTIONS_SHARE)


def limit_unsent_bytes(listener: socket.socket) -> None:
    """Its connections inherit this."""
    with suppress(OSError):
        listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BYTES)


class Connection(HttpToolsProtocol):
    def __init__(self, most: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._most = most
        self._moves = 0  # pieces of a body received, and of a reply taken
        self._last_progress: tuple[object, ...] = (None, 0, 0)
        self._moved_at = time.monotonic()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self._most:
            _make_room(cast(set[Connection], self.connections))

    def on_body(self, body: bytes) -> None:
        self._moves += 1
        super().on_body(body)

    def resume_writing(self) -> None:
        self._moves += 1
        super().resume_writing()

    def measure_silence(self) -> float:
        """For how many seconds its client has kept the service waiting, as far as calls have seen.

        A header is progress only once it is whole, so it cannot be sent a byte at a time for ever.
        """
        now = time.monotonic()
        progress = (self.cycle, self._moves, self.transport.get_write_buffer_size())
        if progress != self._last_progress or not self.is_clients_turn():
            self._last_progress = progress
            self._moved_at = now
        return now - self._moved_at

    def is_clients_turn(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_complete or self.transport.get_write_buffer_size():
            return True
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)


def close_silent(connections: Collection[Connection], seconds: float) -> None:
    for connection in list(connections):
        if connection.measure_silence() > seconds:
            connection.transport.abort()  # `close` would wait for the client to read


def _make_room(connections: Collection[Connection]) -> None:
    """Those that have been silent longest give way to new callers."""
    idle = filter(Connection.is_clients_turn, connections)
    count = math.ceil(_EVICTED_SHARE * len(connections))
    for connection in heapq.nlargest(count, idle, key=Connection.measure_silence):
        connection.transport.abort()
