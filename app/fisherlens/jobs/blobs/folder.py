"""A folder as the store. obstore's does not sync, and what is acknowledged must be on disk."""

import errno
import fcntl
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.jobs.blobs.base import Payload, chunks
from fisherlens.jobs.errors import StoreFull, Unavailable, Unsuitable

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EXDEV)
_ABANDONED_SECONDS = 3600


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.error("the disk failed: %s", error)
        if error.errno in _NO_ROOM:
            detail = "The service's disk is full. Delete datasets or jobs, or make room on it."
            raise StoreFull("store_full", detail) from error
        detail = f"The service cannot use its disk ({error.strerror}). Try again later."
        raise Unavailable("store_unavailable", detail) from error


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._scratch = root / "scratch"

    def prepare(self) -> None:
        with disk_errors():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._scratch.mkdir(exist_ok=True)

    def tidy(self) -> None:
        with disk_errors():
            for path in self._scratch.iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                        path.unlink()

    def map[A, B](self, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        return [read(item) for item in items]

    def create(self, path: str, payload: Payload) -> bool:
        target = self._root / path
        # Its own `with` leaves the file behind if the last of the buffer finds no room.
        with disk_errors(), closing(tempfile.NamedTemporaryFile(dir=self._scratch)) as file:
            file.writelines(chunks(payload))
            file.flush()
            _sync(file.fileno())
            while True:
                try:
                    _make_folder(target.parent)
                    return _link(file.name, target)
                except FileNotFoundError:  # a deletion has just taken the target's folder
                    Path(file.name).stat()  # unless it is the whole store that has gone

    def read(self, path: str) -> bytes | None:
        with self._may_be_missing():
            return (self._root / path).read_bytes()
        return None

    def read_array(self, path: str) -> NDArray[Any] | None:
        with self._may_be_missing():
            return np.asarray(np.load(self._root / path, mmap_mode="r"))
        return None

    def exists(self, path: str) -> bool:
        with self._may_be_missing():
            (self._root / path).stat()
            return True
        return False

    def names(self, folder: str, after: str = "") -> Iterator[str]:
        with self._may_be_missing(), os.scandir(self._root / folder) as entries:
            return iter(sorted(entry.name for entry in entries if entry.name > after))
        return iter(())

    def delete(self, path: str) -> None:
        with self._may_be_missing():
            (self._root / path).unlink()
            _sync_folder((self._root / path).parent)

    def delete_folder(self, folder: str) -> None:
        # Another process may be deleting it too, or writing its last file.
        shutil.rmtree(self._root / folder, ignore_errors=True)

    @contextmanager
    def _may_be_missing(self) -> Iterator[None]:
        with disk_errors():
            try:
                yield
            except FileNotFoundError:
                self._scratch.stat()  # an unmounted store is out of reach, not empty


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _link(source: str, target: Path) -> bool:
    try:
        os.link(source, target)  # unlike a rename, it never replaces
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        detail = (
            f"The store's folder allows no hard links ({error.strerror}), and only they can create "
            "a file without replacing another. Keep it on a local disk, on NFS or in an S3 bucket."
        )
        raise Unsuitable("store_unsuitable", detail) from error
    _sync_folder(target.parent)
    return True


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves the data in the drive's cache
        with suppress(OSError):  # not every file system offers more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
