"""The models that an API process has loaded."""

import time
from collections import OrderedDict
from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from fisherlens.core.model.model import Model
from fisherlens.jobs.outputs import job_columns, read_model
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.store import Store
from fisherlens.tables.table import JobColumns

_CACHE_BYTES = 512 * 2**20
_ENTRY_BYTES = 2**16  # roughly what a model takes beyond its file's size
_TRUST_SECONDS = 0.5  # for how long another process's delete can go unseen


@dataclass(frozen=True, slots=True)
class Served:
    model: Model
    columns: JobColumns
    size: int
    checked_at: float


class ModelCache:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: OrderedDict[tuple[str, str], Served] = OrderedDict()
        self._size = 0

    async def get(self, owner: str, id: str) -> Model:
        return (await self.served(owner, id)).model

    async def served(self, owner: str, id: str) -> Served:
        entry = self._entries.get((owner, id))
        if entry and time.monotonic() - entry.checked_at < _TRUST_SECONDS:
            return entry
        try:
            entry = await run_sync(self._check_or_load, owner, id, entry)
        finally:
            self.forget(owner, id)
        self._entries[owner, id] = entry
        self._size += entry.size
        while self._size > _CACHE_BYTES and len(self._entries) > 1:
            self.forget(*next(iter(self._entries)))
        return entry

    def forget(self, owner: str, id: str) -> None:
        if entry := self._entries.pop((owner, id), None):
            self._size -= entry.size

    def _check_or_load(self, owner: str, id: str, known: Served | None) -> Served:
        checked_at = time.monotonic()
        job = self._store.get(StoredJob, owner, id)
        if known:
            return replace(known, checked_at=checked_at)
        model, size = read_model(self._store, job)
        return Served(model, job_columns(job, model), size + _ENTRY_BYTES, checked_at)
