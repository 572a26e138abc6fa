"""Deleting jobs and datasets, also those whose records are damaged or lost.

A dataset's deletion and a job's submission may race. Each writes first, a notice or the job, and
only then looks for the other, so at least one of them sees that it is not alone.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.errors import Conflict, StoreFull
from fisherlens.jobs.ids import age, new_token
from fisherlens.jobs.lanes import Lane
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.queue import all_tasks
from fisherlens.jobs.records import Record, StoredDataset, StoredJob
from fisherlens.jobs.store import NOTICES, TOMBSTONE, Marker, Store, file_path, is_id_of, not_found

_NOTICE_SECONDS = 20  # a notice that is older was left by a process that died
_LOOK_SECONDS = 0.01


def delete_job(backend: Backend, owner: str, id: str) -> None:
    store = backend.store
    thing = _named(store, StoredJob, owner, id)
    job = store.find_intact(StoredJob, owner, id)
    if job and read_outcome(store, job):
        store.delete(job)
        return
    if job:  # first, so that nothing is deleted if Redis is down
        backend.queue.remove(Lane.of(job), all_tasks(job))
    else:  # only the record told which marker is the job's
        for marker in store.markers():
            if (marker.owner, marker.id) == (owner, id) and not marker.folder.endswith(TOMBSTONE):
                store.blobs.delete(marker.path)
    store.delete(thing, in_use=True)
    backend.live.announce_end(id)


def delete_dataset(store: Store, owner: str, id: str) -> None:
    thing = _named(store, StoredDataset, owner, id)
    with _notice(store, thing):
        ids = {marker.id for marker in store.markers() if marker.owner == owner}
        for job in store.blobs.map(partial(store.find_intact, StoredJob, owner), ids):
            if job and id in job.datasets and read_outcome(store, job) is None:
                detail = f"Job {job.id} still needs this dataset. Wait for it to end, or cancel it."
                raise Conflict("dataset_in_use", detail)
        store.delete(thing)


def confirm_datasets(store: Store, job: StoredJob) -> None:
    """Call once the job is stored. It is withdrawn if a deletion that did not see it has won."""
    needed = set(job.datasets)
    for notice in store.markers(NOTICES):
        if notice.owner == job.owner and notice.id in needed:
            while age(notice.folder) < _NOTICE_SECONDS and store.blobs.exists(_path(notice)):
                time.sleep(_LOOK_SECONDS)
    found = store.blobs.map(partial(store.exists, job.owner), job.datasets)
    if not all(found):
        store.delete(job, in_use=True)
        raise not_found(StoredDataset, job.datasets[found.index(False)])


def drop_old_notices(store: Store) -> None:
    for notice in store.markers(NOTICES):
        if age(notice.folder) > _NOTICE_SECONDS:
            store.blobs.delete(_path(notice))


def _named(store: Store, kind: type[Record], owner: str, id: str) -> Marker:
    """The thing, if it exists. If not, any files that outlived a lost record are removed."""
    if not is_id_of(kind, id):
        raise not_found(kind, id)
    thing = Marker(owner, id, new_token())
    if not store.exists(owner, id):
        store.blobs.delete_folder(file_path(thing))
        raise not_found(kind, id)
    return thing


@contextmanager
def _notice(store: Store, dataset: Marker) -> Iterator[None]:
    with suppress(StoreFull):  # then no job can be stored either
        store.blobs.create(_path(dataset), b"")
    try:
        yield
    finally:
        store.blobs.delete(_path(dataset))


def _path(notice: Marker) -> str:
    return f"{NOTICES}/{notice.name}"
