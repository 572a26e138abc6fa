"""Where things are kept, and the order of writes that makes a crash harmless.

    owners/OWNER/{datasets,jobs}/ID.json   the record; a thing exists if its record does
    owners/OWNER/files/ID/...              everything else about it
    owners/OWNER/keys/DIGEST.json          what an Idempotency-Key was used for
    open/OWNER.ID.FOLDER                   a marker: being written, or a job that has not ended
    open/OWNER.ID.TOKEN-deleted            a marker: the tombstone of a deletion under way
    notices/OWNER.ID.TOKEN                 a dataset is about to be deleted, unless a job needs it

A marker is written first and removed last, so recovery finds all unfinished business in `open`.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

from pydantic_core import from_json, to_json

from fisherlens.core.errors import FisherlensError
from fisherlens.jobs.blobs.base import Blobs, Payload, overwrites
from fisherlens.jobs.checksums import checksum, sealed, verify_seal
from fisherlens.jobs.damage import damaged, decoding
from fisherlens.jobs.errors import Damaged, NotFound, Unavailable
from fisherlens.jobs.ids import is_id, new_token
from fisherlens.jobs.records import Record, Stored, StoredDataset, StoredJob
from fisherlens.jobs.replies import Page

OPEN = "open"
NOTICES = "notices"
TOMBSTONE = "-deleted"

_MARKER = re.compile(r"(\w+)\.(\w+)\.([0-9a-f]{26}(?:-deleted)?)")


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
        return _kind(self.id)

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.id}.{self.folder}"

    @property
    def path(self) -> str:
        return f"{OPEN}/{self.name}"


def file_path(thing: Record | Marker, *parts: str) -> str:
    return "/".join(("owners", thing.owner, "files", thing.id, *parts))


def key_path(owner: str, digest: str) -> str:
    return f"owners/{owner}/keys/{digest}.json"


def _kind(id: str) -> type[Record]:
    return StoredJob if id.startswith(StoredJob.prefix) else StoredDataset


def is_id_of(kind: type[Record], text: str) -> bool:
    return is_id(text) and _kind(text) is kind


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
            checksums = self.write_files(record, record.folder, files)
            record = record.model_copy(update={"checksums": checksums})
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

    def create(self, path: str, value: Stored) -> bool:
        data = to_json({"format": value.format.number} | dict(value))
        return self.blobs.create(path, sealed(data))

    def settle[M: Stored](self, path: str, value: M) -> M:
        """Of several writers the first wins; all are given what it wrote."""
        while not self.create(path, value):
            if stands := self.read(type(value), path):
                return stands
        return value

    def read[M: Stored](self, shape: type[M], path: str) -> M | None:
        data = self.blobs.read(path)
        if data is None:
            return None
        with decoding(path):
            verify_seal(data)
            return shape.model_validate(shape.format.upgraded(from_json(data)))

    def exists(self, owner: str, id: str) -> bool:
        return self.blobs.exists(_record_path(_kind(id), owner, id))

    def missing(self, record: Record, path: str) -> FisherlensError:
        """Why one of a thing's files is not there. A deletion takes the record first."""
        if self.exists(record.owner, record.id):
            return damaged(path, "it is missing")
        return not_found(type(record), record.id)

    def find[R: Record](self, kind: type[R], owner: str, id: str) -> R | None:
        return self.read(kind, _record_path(kind, owner, id)) if is_id(id) else None

    def get[R: Record](self, kind: type[R], owner: str, id: str) -> R:
        if record := self.find(kind, owner, id):
            return record
        raise not_found(kind, id)

    def find_intact[R: Record](self, kind: type[R], owner: str, id: str) -> R | None:
        try:
            return self.find(kind, owner, id)
        except Damaged:
            return None

    def page[R: Record, V](
        self, kind: type[R], owner: str, after: str, limit: int, view: Callable[[R], V]
    ) -> Page[V]:
        """Views of the records after an id, newest first."""
        names = self.blobs.names(f"owners/{owner}/{kind.collection}", after and f"{after}.json")
        stems = (name.removesuffix(".json") for name in names)
        ids = list(islice(filter(is_id, stems), limit + 1))
        unreadable = []

        def look(id: str) -> V | None:
            try:
                return view(self.get(kind, owner, id))
            except Damaged:
                unreadable.append(id)
            except NotFound:
                pass  # deleted since it was listed
            return None

        items = [item for item in self.blobs.map(look, ids[:limit]) if item]
        cursor = ids[limit - 1] if len(ids) > limit else None
        return Page(items=items, damaged=sorted(unreadable), next=cursor)

    def write_files(
        self, record: Record, folder: str, files: Mapping[str, Payload]
    ) -> dict[str, str]:
        """Gives their checksums."""
        for name, payload in files.items():
            self.blobs.create(file_path(record, folder, name), payload)
        return {name: checksum(payload) for name, payload in files.items()}

    def markers(self, folder: str = OPEN) -> list[Marker]:
        matches = filter(None, map(_MARKER.fullmatch, self.blobs.names(folder)))
        return [Marker(*match.groups()) for match in matches if is_id(match[2])]

    def delete(self, record: Record | Marker, *, in_use: bool = False) -> None:
        """The tombstone of a thing in use stays, for recovery to remove what is written late."""
        tombstone = Marker(record.owner, record.id, new_token() + TOMBSTONE)
        # A full disk has no room for a tombstone, and deleting is how users make room.
        with suppress(Unavailable):
            self.blobs.create(tombstone.path, b"")
        self.erase(tombstone)
        if not in_use:
            self.blobs.delete(tombstone.path)

    def erase(self, tombstone: Marker) -> None:
        record = self.find_intact(tombstone.kind, tombstone.owner, tombstone.id)
        if record and record.key:
            self.blobs.delete(key_path(record.owner, record.key))
        self.blobs.delete(_record_path(tombstone.kind, tombstone.owner, tombstone.id))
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
        """Raises unless a write succeeds, and a second one to the same path does not."""
        path = f"probes/{new_token()}"
        self.blobs.create(path, bytes(4096))
        overwrote = self.blobs.create(path, b"")
        self.blobs.delete(path)
        if overwrote:
            raise overwrites()
