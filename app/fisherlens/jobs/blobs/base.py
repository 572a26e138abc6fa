"""What the store needs of a place to keep things."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fisherlens.jobs.errors import Unsuitable

type Payload = bytes | NDArray[Any]

_CHUNK_BYTES = 8 * 2**20


class Blobs(Protocol):
    """Every method raises `Unavailable` when the place is out of reach."""

    def prepare(self) -> None:
        """Called once, as the API or a worker starts."""

    def tidy(self) -> None:
        """Drop what writers were killed in the middle of."""

    def map[A, B](self, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """Many reads, side by side where each would wait on the network."""

    def create(self, path: str, payload: Payload) -> bool:
        """Write it whole and durably, an array as npy. False if the path was taken already."""

    def read(self, path: str) -> bytes | None: ...

    def read_array(self, path: str) -> NDArray[Any] | None: ...

    def exists(self, path: str) -> bool: ...

    def names(self, folder: str, after: str = "") -> Iterator[str]:
        """The sorted names in a folder that has no subfolders, those of others' files too."""

    def delete(self, path: str) -> None: ...

    def delete_folder(self, folder: str) -> None: ...


def overwrites() -> Unsuitable:
    detail = (
        "The store does not honour create-only writes (`If-None-Match: *`), which decide how each "
        "job ends. Use a provider, or a version of it, that does."
    )
    return Unsuitable("store_unsuitable", detail)


def chunks(payload: Payload) -> Iterator[bytes | memoryview]:
    """The payload's bytes, without a copy of a large array."""
    if isinstance(payload, bytes):
        yield payload
        return
    array = np.ascontiguousarray(payload)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    yield header.getvalue()
    data = array.reshape(-1).view(np.uint8).data
    for start in range(0, len(data), _CHUNK_BYTES):
        yield data[start : start + _CHUNK_BYTES]
