"""Ending a job."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.history import write_history
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.lanes import Lane
from fisherlens.jobs.live import Run
from fisherlens.jobs.outcomes import outcome_path, read_outcome
from fisherlens.jobs.queue import all_tasks
from fisherlens.jobs.records import SHARDS, Failure, Outcome, StoredJob
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Marker, file_path, not_found
from fisherlens.jobs.timings import record_timings
from fisherlens.jobs.views import view_ended

log = logging.getLogger(__name__)

_NO_HISTORY = "The service's disk was full, so the points of this job were not kept."


def end_job(
    backend: Backend,
    job: StoredJob,
    status: Status,
    run: Run,
    *,
    error: Failure | None = None,
    warnings: Sequence[str] = (),
    files: Mapping[str, Payload] | None = None,
) -> Outcome:
    """Gives the outcome that stands, which is another's if the job had ended already."""
    store = backend.store
    folder = _attempt_folder(run.attempt or 0) if status is Status.SUCCEEDED else new_token()
    try:
        checksums = store.write_files(job, folder, files or {})
        pages = write_history(store, job, folder, run.points)
    except Unavailable:
        store.blobs.delete_folder(file_path(job, folder))
        raise
    mine = Outcome(
        status=status,
        folder=folder,
        attempt=run.attempt,
        checksums=checksums | pages.checksums,
        page_ends=pages.ends,
        last_point=run.points[-1] if run.points else None,
        started_at=run.started_at,
        warnings=[*warnings, *([_NO_HISTORY] if run.points and not pages.ends else [])],
        error=error,
    )
    outcome = mine if store.create(outcome_path(job), mine) else read_outcome(store, job)
    if outcome is None or not store.exists(job.owner, job.id):  # deleted while this was written
        store.blobs.delete_folder(file_path(job))
        raise not_found(StoredJob, job.id)
    if outcome.folder != folder:
        store.blobs.delete_folder(file_path(job, folder))
    with suppress(RedisError, Unavailable):  # recovery does this again while the marker stands
        close_job(backend, job, outcome)
        if outcome.folder == folder:
            log.info("job %s", status, extra={"job_id": job.id, "error": error and error.code})
            record_timings(backend.redis, view_ended(job, outcome))
    return outcome


def close_job(backend: Backend, job: StoredJob, outcome: Outcome) -> None:
    """Clear away all that an ended job no longer needs."""
    backend.live.announce_end(job.id)
    backend.queue.remove(Lane.of(job), all_tasks(job))
    begun = range(1, (outcome.attempt or 0) + 1)
    leftovers = {*map(_attempt_folder, begun), *([SHARDS] if job.shards else [])}
    for folder in leftovers - {outcome.folder}:
        backend.store.blobs.delete_folder(file_path(job, folder))
    backend.store.blobs.delete(Marker.of(job).path)


def _attempt_folder(attempt: int) -> str:
    return f"attempt-{attempt}"


def fail_job(backend: Backend, job: StoredJob, error: Failure) -> None:
    end_job(backend, job, Status.FAILED, backend.live.run(job.id), error=error)


def cancel_job(backend: Backend, job: StoredJob) -> Outcome:
    """A job that has ended stays as it ended."""
    return read_outcome(backend.store, job) or end_job(
        backend, job, Status.CANCELED, backend.live.run(job.id)
    )
