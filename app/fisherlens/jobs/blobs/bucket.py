"""An S3 bucket as the store. Endpoint, region and keys come from the usual AWS_* variables."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import obstore
from numpy.typing import NDArray
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from fisherlens.jobs.blobs.base import Payload, chunks, overwrites
from fisherlens.jobs.errors import Unavailable

log = logging.getLogger(__name__)

_READERS = 16
_READ_BYTES = 32 * 2**20
_ONE_REQUEST_BYTES = 16 * 2**20
_CONFLICT_PAUSES = (0.05, 0.2, 0.5, 1, 2)  # seconds, for a rival write of the same key to end


@contextmanager
def _bucket_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        log.error("the bucket failed: %s", error)
        detail = "The service cannot reach its store. Try again later."
        raise Unavailable("store_unavailable", detail) from error


@contextmanager
def _may_be_missing() -> Iterator[None]:
    with _bucket_errors():
        try:
            yield
        except FileNotFoundError as error:
            if "NoSuchBucket" in str(error):  # out of reach, not empty
                raise


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def _s3(self) -> S3Store:
        # Made on first use: obstore hangs in the child of a process that has used it.
        return S3Store.from_url(
            self._url,
            disable_bulk_delete=True,  # not every provider has it, and a thing has few files
            client_options={"allow_http": True, "timeout": timedelta(minutes=5)},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )

    def prepare(self) -> None:
        """A bucket needs nothing."""

    def tidy(self) -> None:
        """A broken upload makes no object."""

    def map[A, B](self, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        with ThreadPoolExecutor(_READERS) as pool:
            return list(pool.map(read, items))

    def create(self, path: str, payload: Payload) -> bool:
        if not isinstance(payload, bytes) and payload.nbytes > _ONE_REQUEST_BYTES:
            # An upload in parts cannot be create-only, but an array's folder has one writer.
            with _bucket_errors():
                self._s3.put(path, chunks(payload), chunk_size=_ONE_REQUEST_BYTES)
            return True
        data = b"".join(chunks(payload))
        for pause in _CONFLICT_PAUSES:
            if self._put_if_absent(path, data):
                return True
            if self.exists(path):
                return False
            time.sleep(pause)
        log.error("the bucket refuses to create an object that it lacks", extra={"file": path})
        raise Unavailable("store_unavailable", "The store is busy. Try again later.")

    def _put_if_absent(self, path: str, data: bytes) -> bool:
        """obstore has one error for 412, "it is there", and 409, "try again"."""
        with _bucket_errors():
            try:
                self._s3.put(path, data, mode="create")
            except AlreadyExistsError:
                return False
            except BaseError as error:
                if "NotImplemented" in str(error):
                    raise overwrites() from error
                raise
        return True

    def exists(self, path: str) -> bool:
        with _may_be_missing():
            self._s3.get(path)  # the reply to HEAD does not tell a missing bucket
            return True
        return False

    def read(self, path: str) -> bytes | None:
        with _may_be_missing():
            return bytes(self._s3.get(path).bytes())
        return None

    def read_array(self, path: str) -> NDArray[Any] | None:
        with _may_be_missing():
            reader = obstore.open_reader(self._s3, path, buffer_size=_READ_BYTES)
            return np.lib.format.read_array(reader)  # type: ignore[arg-type]
        return None

    def names(self, folder: str, after: str = "") -> Iterator[str]:
        with _bucket_errors():
            for path in self._paths(folder, f"{folder}/{after}" if after else None):
                yield path.rpartition("/")[2]

    def delete(self, path: str) -> None:
        with _may_be_missing():
            self._s3.delete(path)

    def delete_folder(self, folder: str) -> None:
        with _may_be_missing():
            self._s3.delete(list(self._paths(folder, None)))

    def _paths(self, folder: str, offset: str | None) -> Iterator[str]:
        return (item["path"] for item in chain.from_iterable(self._s3.list(folder, offset=offset)))
