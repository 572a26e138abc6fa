"""Puts right whatever a crash left undone, working from the store's markers alone."""

import logging

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.deleting import drop_old_notices
from fisherlens.jobs.ending import close_job
from fisherlens.jobs.errors import Damaged, Unavailable
from fisherlens.jobs.ids import age
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.queue import LEASE_SECONDS, Task
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.roster import forget_dead_workers
from fisherlens.jobs.shards import next_tasks
from fisherlens.jobs.store import TOMBSTONE, Marker

log = logging.getLogger(__name__)

_LONGEST_WRITE_SECONDS = 3600


def recover(backend: Backend) -> None:
    """For one process at a time, since two would each queue every job."""
    # Newest first, and each goes to the front of its lane, so the oldest runs first.
    markers = sorted(backend.store.markers(), key=lambda marker: marker.id)
    waiting = backend.queue.waiting(backend.queue.depths())
    for marker in markers:
        try:
            _attend_to(backend, marker, waiting)
        except (Unavailable, Damaged) as error:  # one bad record must not hold up the rest
            log.warning("could not recover: %s", error, extra={"job_id": marker.id})


def tidy(backend: Backend) -> None:
    """Removes what dead processes left that is in nobody's way."""
    drop_old_notices(backend.store)
    forget_dead_workers(backend.redis)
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
            backend.queue.put(record, lost, at_front=True)
