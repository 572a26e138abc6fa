"""A reply that is written in pieces. A large one waits for its reader on disk, not in memory."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import BinaryIO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from fisherlens.api.service import caller_of
from fisherlens.jobs.blobs.folder import disk_errors

type Pieces = Iterable[bytes | memoryview]

_IN_MEMORY_BYTES = 16 * 2**20  # the usual batch stays under it, and is quicker for that
_CHUNK_BYTES = 2**20


def spooled(pieces: Pieces, media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """All the pieces are made here, so that a fault in any is still an error status."""
    rest = iter(pieces)
    first = []
    size = 0
    for piece in rest:
        first.append(piece)
        size += len(piece)
        if size > _IN_MEMORY_BYTES:
            return _FileReply(_written(chain(first, rest)), media_type, headers)
    return Response(b"".join(first), headers=headers, media_type=media_type)


def _written(pieces: Pieces) -> BinaryIO:
    with disk_errors(), ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        file.writelines(pieces)
        file.flush()
        on_failure.pop_all()
    return file


class _FileReply(StreamingResponse):
    def __init__(self, file: BinaryIO, media_type: str, headers: Mapping[str, str] | None) -> None:
        chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
        super().__init__(chunks, headers=headers, media_type=media_type)
        self._file = file
        self._size = file.tell()
        self.headers["Content-Length"] = str(self._size)
        file.seek(0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        who = caller_of(Request(scope))
        with self._file, who.service.turns.sending(who.owner, self._size):
            await super().__call__(scope, receive, send)
