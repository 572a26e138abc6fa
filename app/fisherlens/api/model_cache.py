"""The models that an API process has loaded."""

import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, replace

import numpy as np
from anyio import Lock
from anyio.to_thread import run_sync

from fisherlens.api.footprint import footprint
from fisherlens.core.model.model import Model
from fisherlens.jobs.outputs import job_columns, read_model
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.store import Store
from fisherlens.tables.table import JobColumns

_CACHE_BYTES = 512 * 2**20
_TRUST_SECONDS = 0.5  # for how long another process's delete can go unseen


@dataclass(frozen=True, slots=True)
class Served:
    model: Model
    columns: JobColumns
    longest_label: int
    size: int  # in memory
    checked_at: float


class ModelCache:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: OrderedDict[tuple[str, str], Served] = OrderedDict()
        self._size = 0
        self._loading: defaultdict[str, Lock] = defaultdict(Lock)

    async def get(self, owner: str, id: str) -> Model:
        return (await self.served(owner, id)).model

    async def served(self, owner: str, id: str) -> Served:
        entry = self._entries.get((owner, id))
        if entry and time.monotonic() - entry.checked_at < _TRUST_SECONDS:
            return entry
        if entry:
            return await self._renew(owner, id, entry)
        # An owner loads one model at a time, so many requests for one load it just once.
        async with self._loading[owner]:
            return self._entries.get((owner, id)) or await self._renew(owner, id, None)

    async def _renew(self, owner: str, id: str, entry: Served | None) -> Served:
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
        model = read_model(self._store, job)
        # What a model derives for its first answer is then counted, and not made on the loop.
        model.answer(np.zeros((1, len(model.features))))
        longest_label = max(map(len, model.classes))
        return Served(model, job_columns(job, model), longest_label, footprint(model), checked_at)
