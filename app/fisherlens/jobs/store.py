"""Where things are kept, and the order of writes that makes a crash harmless.

    owners/OWNER/{datasets,jobs}/ID.json   the record; a thing exists if its record does
    owners/OWNER/files/ID/...              everything else about it
    owners/OWNER/keys/DIGEST.json          what an Idempotency-Key was used for
    open/OWNER.ID.FOLDER                   a marker: being written, or a job that has not ended
    open/OWNER.ID.TOKEN-deleted            a marker: the tombstone of a deletion under way

A marker is written first and removed last, so recovery finds all unfinished business in `open`.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from fisherlens.jobs.blobs.base import Blobs, Payload
from fisherlens.jobs.errors import NotFound, Unavailable
from fisherlens.jobs.ids import is_id, new_token
from fisherlens.jobs.records import Record, Stored, StoredDataset, StoredJob

TOMBSTONE = "-deleted"


@dataclass(frozen=True)
class Marker:
    owner: str
    id: str
    folder: str

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record.owner, record.id, record.folder)

    @property
    def kind(self) -> type[Record]:
        return StoredJob if self.id.startswith(StoredJob.prefix) else StoredDataset

    @property
    def path(self) -> str:
        return f"open/{self.owner}.{self.id}.{self.folder}"


def file_path(thing: Record | Marker, *parts: str) -> str:
    return "/".join(("owners", thing.owner, "files", thing.id, *parts))


def key_path(owner: str, digest: str) -> str:
    return f"owners/{owner}/keys/{digest}.json"


def _record_path(kind: type[Record], owner: str, id: str) -> str:
    return f"owners/{owner}/{kind.collection}/{id}.json"


def not_found(kind: type[Record], id: str) -> NotFound:
    detail = f"There is no {kind.prefix} {id[:80]!r}. GET /v1/{kind.collection} lists yours."
    return NotFound(f"{kind.prefix}_not_found", detail)


class Store:
    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs

    def add[R: Record](self, record: R, files: Mapping[str, Payload]) -> R:
        """Gives the record that stands, which is an earlier one if the id was taken."""
        marker = Marker.of(record)
        try:
            self.blobs.create(marker.path, b"")
            self.write_files(record, record.folder, files)
            stands = self.settle(_record_path(type(record), record.owner, record.id), record)
        except Unavailable:
            with suppress(Unavailable):
                self.discard_unless_recorded(marker)
            raise
        if stands.folder != record.folder:
            self.discard_unless_recorded(marker)
        elif not isinstance(record, StoredJob):
            self.blobs.delete(marker.path)
        return stands

    def settle[M: Stored](self, path: str, value: M) -> M:
        """Of several writers the first wins; all are given what it wrote."""
        data = to_json({"format": value.format.number} | dict(value))
        while not self.blobs.create(path, data):
            if stands := self.read(type(value), path):
                return stands
        return value

    def read[M: Stored](self, shape: type[M], path: str) -> M | None:
        data = self.blobs.read(path)
        if data is None:
            return None
        try:
            return shape.model_validate(shape.format.upgraded(from_json(data)))
        except (LookupError, TypeError, ValueError) as error:
            detail = "A stored record is damaged, or was written by a newer fisherlens."
            raise Unavailable("unreadable_record", detail) from error

    def find[R: Record](self, kind: type[R], owner: str, id: str) -> R | None:
        return self.read(kind, _record_path(kind, owner, id)) if is_id(id) else None

    def get[R: Record](self, kind: type[R], owner: str, id: str) -> R:
        if record := self.find(kind, owner, id):
            return record
        raise not_found(kind, id)

    def find_all[R: Record](self, kind: type[R], owner: str, ids: Iterable[str]) -> list[R]:
        return [each for each in self.blobs.map(partial(self.find, kind, owner), ids) if each]

    def page[R: Record](
        self, kind: type[R], owner: str, after: str, limit: int
    ) -> tuple[list[R], str | None]:
        """The records after an id, newest first, and the cursor of the next page."""
        folder = f"owners/{owner}/{kind.collection}"
        names = self.blobs.names(folder, after and f"{after}.json", limit + 1)
        ids = [name.removesuffix(".json") for name in names[:limit]]
        return self.find_all(kind, owner, ids), ids[-1] if len(names) > limit else None

    def write_files(self, record: Record, folder: str, files: Mapping[str, Payload]) -> None:
        for name, payload in files.items():
            self.blobs.create(file_path(record, folder, name), payload)

    def read_file(self, record: Record, folder: str, name: str) -> bytes:
        data = self.blobs.read(file_path(record, folder, name))
        if data is None:  # deleted since the record was read
            raise not_found(type(record), record.id)
        return data

    def read_array(self, record: Record, folder: str, name: str) -> NDArray[Any]:
        array = self.blobs.read_array(file_path(record, folder, name))
        if array is None:
            raise not_found(type(record), record.id)
        return array

    def markers(self) -> list[Marker]:
        parts = (name.split(".") for name in self.blobs.names("open"))
        return [Marker(*part) for part in parts if len(part) == 3 and is_id(part[1])]

    def delete(self, record: Record, *, in_use: bool = False) -> None:
        """The tombstone of a thing in use stays, for recovery to remove what is written late."""
        tombstone = Marker(record.owner, record.id, new_token() + TOMBSTONE)
        # A full disk has no room for a tombstone, and deleting is how users make room.
        with suppress(Unavailable):
            self.blobs.create(tombstone.path, b"")
        self.erase(tombstone)
        if not in_use:
            self.blobs.delete(tombstone.path)

    def erase(self, tombstone: Marker) -> None:
        if record := self.find(tombstone.kind, tombstone.owner, tombstone.id):
            if record.key:
                self.blobs.delete(key_path(record.owner, record.key))
            self.blobs.delete(_record_path(tombstone.kind, record.owner, record.id))
        self.blobs.delete_folder(file_path(tombstone))
        if record:
            self.blobs.delete(Marker.of(record).path)

    def discard_unless_recorded(self, marker: Marker) -> None:
        """Remove what a writer left if no record came to point to it."""
        record = self.find(marker.kind, marker.owner, marker.id)
        if record is None or record.folder != marker.folder:
            self.blobs.delete_folder(file_path(marker, marker.folder))
            self.blobs.delete(marker.path)

    def probe(self) -> None:
        """Raises unless a write would succeed."""
        path = f"probes/{new_token()}"
        self.blobs.create(path, bytes(4096))
        self.blobs.delete(path)
