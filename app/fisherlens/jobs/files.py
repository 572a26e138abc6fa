"""Reading a thing's files, each checked against the checksum that was recorded with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.checksums import verify
from fisherlens.jobs.damage import decoding
from fisherlens.jobs.records import Outcome, Record, StoredJob
from fisherlens.jobs.store import Store, file_path


@dataclass(frozen=True)
class Files:
    """One folder of them."""

    store: Store
    record: Record
    folder: str
    checksums: Mapping[str, str]

    @classmethod
    def of(cls, store: Store, record: Record) -> Self:
        return cls(store, record, record.folder, record.checksums)

    @classmethod
    def of_outcome(cls, store: Store, job: StoredJob, outcome: Outcome) -> Self:
        return cls(store, job, outcome.folder, outcome.checksums)

    def read[T](self, name: str, decode: Callable[[bytes], T]) -> T:
        return self._load(name, self.store.blobs.read, decode)

    def read_array(self, name: str) -> NDArray[Any]:
        return self._load(name, self.store.blobs.read_array, lambda array: array)

    def _load[P: Payload, T](
        self, name: str, fetch: Callable[[str], P | None], decode: Callable[[P], T]
    ) -> T:
        path = file_path(self.record, self.folder, name)
        with decoding(path):
            payload = fetch(path)
            if payload is None:
                raise self.store.missing(self.record, path)
            verify(payload, self.checksums.get(name))
            return decode(payload)
