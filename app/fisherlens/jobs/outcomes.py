"""The one object that says how a job ended."""

from fisherlens.jobs.errors import Damaged, NotFound
from fisherlens.jobs.records import Failure, Outcome, StoredJob
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Marker, Store, file_path


def outcome_path(job: StoredJob) -> str:
    return file_path(job, "outcome.json")


def read_outcome(store: Store, job: StoredJob) -> Outcome | None:
    """None if the job has not ended. One whose outcome is damaged or lost counts as failed."""
    path = outcome_path(job)
    try:
        outcome = store.read(Outcome, path)
        if outcome or store.blobs.exists(Marker.of(job).path):
            return outcome
        # A marker is removed only after the outcome is written, which may have been just now.
        if outcome := store.read(Outcome, path):
            return outcome
        raise store.missing(job, path)
    except Damaged as damage:
        return _lost_outcome(job, damage)
    except NotFound:  # deleted just now
        return None


def _lost_outcome(job: StoredJob, damage: Damaged) -> Outcome:
    """It is never stored, so restoring the file restores the job."""
    return Outcome(
        status=Status.FAILED,
        folder=job.folder,
        attempt=None,
        checksums={},
        page_ends=[],
        last_point=None,
        started_at=None,
        finished_at=job.created_at,
        warnings=[],
        error=Failure(code=damage.code, detail=damage.detail),
    )
