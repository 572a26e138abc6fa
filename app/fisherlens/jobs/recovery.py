"""Puts right whatever a crash left undone, working from the store's markers alone."""

import logging

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.ending import close_job
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.ids import age
from fisherlens.jobs.queue import LEASE_SECONDS, Task, shard_tasks
from fisherlens.jobs.records import SHARDS, StoredJob
from fisherlens.jobs.store import TOMBSTONE, Marker, Store, file_path
from fisherlens.jobs.views import read_outcome

log = logging.getLogger(__name__)

_LONGEST_WRITE_SECONDS = 3600


def next_tasks(store: Store, job: StoredJob) -> list[Task]:
    """The shards still to be gathered or, when there are none, the fit."""
    gathered = set(store.blobs.names(file_path(job, SHARDS))) if job.shards else set()
    return [task for task in shard_tasks(job) if task.part not in gathered] or [Task.of(job)]


def recover(backend: Backend) -> None:
    # Newest first, and each goes to the front of the queue, so the oldest runs first.
    markers = sorted(backend.store.markers(), key=lambda marker: marker.id)
    waiting = backend.queue.waiting()
    for marker in markers:
        try:
            _attend_to(backend, marker, waiting)
        except Unavailable as error:  # one bad record must not hold up the rest
            log.error("could not recover: %s", error, extra={"job_id": marker.id})
    backend.store.blobs.tidy()


def _attend_to(backend: Backend, marker: Marker, waiting: set[Task]) -> None:
    store = backend.store
    if marker.folder.endswith(TOMBSTONE):
        if age(marker.folder) > LEASE_SECONDS:  # by now any worker on the job has stopped
            store.erase(marker)
            store.blobs.delete(marker.path)
        return
    if Task(marker.owner, marker.id) in waiting:
        return  # the usual case, which costs no read of the store
    record = store.find(marker.kind, marker.owner, marker.id)
    if record is None or record.folder != marker.folder:
        if age(marker.folder) > _LONGEST_WRITE_SECONDS:
            store.discard_unless_recorded(marker)
    elif not isinstance(record, StoredJob):
        store.blobs.delete(marker.path)
    elif outcome := read_outcome(store, record):
        close_job(backend, record, outcome)
    else:
        due = (task for task in next_tasks(store, record) if task not in waiting)
        if lost := [task for task in due if not backend.queue.is_leased(task)]:
            log.info("job queued again", extra={"job_id": record.id})
            backend.queue.put(lost, record.time_limit, at_front=True)
