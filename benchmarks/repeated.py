"""Sends one POST again and again, so cheaply that the server is what is measured."""

import asyncio
import re
import time
from urllib.parse import urlsplit

import uvloop

_SECONDS = 4


class Repeated:
    def __init__(self, url, media_type, body):
        self._address = urlsplit(url)
        target = url.partition(self._address.netloc)[2]
        head = (
            f"POST {target} HTTP/1.1\r\nHost: {self._address.netloc}\r\n"
            f"Content-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self._request = head.encode() + body

    def once(self):
        return uvloop.run(self._client(until=0))[1]

    def seconds_each(self, clients):
        async def run():
            started = time.perf_counter()
            runs = await asyncio.gather(*(self._client(started + _SECONDS) for _ in range(clients)))
            return (time.perf_counter() - started) / sum(count for count, _ in runs)

        return uvloop.run(run())

    async def _client(self, until):
        reader, writer = await asyncio.open_connection(self._address.hostname, self._address.port)
        count = 0
        while count == 0 or time.perf_counter() < until:
            writer.write(self._request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            assert head.startswith(b"HTTP/1.1 200"), body
            count += 1
        writer.close()
        return count, body
