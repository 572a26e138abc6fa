"""The one object that says how a job ended."""

from fisherlens.core.errors import FisherlensError
from fisherlens.jobs.errors import Damaged
from fisherlens.jobs.records import Failure, Outcome, StoredJob
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Store, file_path


def outcome_path(job: StoredJob) -> str:
    return file_path(job, "outcome.json")


def read_outcome(store: Store, job: StoredJob) -> Outcome | None:
    try:
        return store.read(Outcome, outcome_path(job))
    except Damaged as damage:
        return lost_outcome(job, damage)


def lost_outcome(job: StoredJob, damage: FisherlensError) -> Outcome:
    """The job has ended, and nothing of it can be served. This is never stored."""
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
