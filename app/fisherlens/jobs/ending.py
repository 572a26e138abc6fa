"""Ending a job, and deleting jobs and datasets."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.errors import Conflict, Unavailable
from fisherlens.jobs.history import history_files
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.live import Run
from fisherlens.jobs.queue import all_tasks
from fisherlens.jobs.records import SHARDS, Failure, Outcome, StoredDataset, StoredJob
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Marker, Store, file_path
from fisherlens.jobs.timings import record_timings
from fisherlens.jobs.views import outcome_path, read_outcome, view_ended

log = logging.getLogger(__name__)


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
        store.write_files(job, folder, {**history_files(run.points), **(files or {})})
    except Unavailable:
        store.blobs.delete_folder(file_path(job, folder))
        raise
    mine = Outcome(
        status=status,
        folder=folder,
        attempt=run.attempt,
        n_points=len(run.points),
        last_point=run.points[-1] if run.points else None,
        started_at=run.started_at,
        warnings=list(warnings),
        error=error,
    )
    outcome = store.settle(outcome_path(job), mine)
    if outcome.folder != folder:
        store.blobs.delete_folder(file_path(job, folder))
    with suppress(RedisError, Unavailable):  # recovery does this again while the marker stands
        close_job(backend, job, outcome)
        if outcome.folder == folder:
            log.info("job %s", status, extra={"job_id": job.id, "error": error and error.code})
            record_timings(backend.redis, view_ended(job, outcome))
    if store.find(StoredJob, job.owner, job.id) is None:  # deleted while this was written
        store.blobs.delete_folder(file_path(job))
    return outcome


def close_job(backend: Backend, job: StoredJob, outcome: Outcome) -> None:
    """Clear away all that an ended job no longer needs."""
    backend.live.announce_end(job.id)
    backend.queue.remove(all_tasks(job))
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


def delete_job(backend: Backend, job: StoredJob) -> None:
    if read_outcome(backend.store, job) is None:
        backend.queue.remove(all_tasks(job))  # first, so that nothing is deleted if Redis is down
        backend.store.delete(job, in_use=True)
        backend.live.announce_end(job.id)
    else:
        backend.store.delete(job)


def delete_dataset(store: Store, dataset: StoredDataset) -> None:
    ids = {marker.id for marker in store.markers() if marker.owner == dataset.owner}
    for job in store.find_all(StoredJob, dataset.owner, ids):
        if dataset.id in job.datasets and read_outcome(store, job) is None:
            detail = f"Job {job.id} still needs this dataset. Wait for it to end, or cancel it."
            raise Conflict("dataset_in_use", detail)
    store.delete(dataset)
