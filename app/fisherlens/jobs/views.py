"""Records as their user sees them. A job comes from Redis until it has ended."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.history import Cursor, RawPoint, read_history
from fisherlens.jobs.live import Latest
from fisherlens.jobs.queue import all_tasks
from fisherlens.jobs.records import SHARDS, Outcome, StoredDataset, StoredJob
from fisherlens.jobs.replies import ClassCount, Dataset, IgnoredColumn, Job, JobError, Page, Point
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Store, file_path

_ALWAYS = ("progress", "events", "report")
_ON_SUCCESS = ("result", "W", "projection", "transform", "predict", "score", "model")


@dataclass(frozen=True)
class ProgressPage:
    status: Status
    points: list[RawPoint]
    next: Cursor
    done: bool


def outcome_path(job: StoredJob) -> str:
    return file_path(job, "outcome.json")


def read_outcome(store: Store, job: StoredJob) -> Outcome | None:
    return store.read(Outcome, outcome_path(job))


def view_dataset(record: StoredDataset) -> Dataset:
    table = record.description
    changed = {
        "id": record.id,
        "n_features": len(table.features),
        "warnings": [*table.warnings, *filter(None, [table.group_warning])],
        "classes": [ClassCount(label=label, count=count) for label, count in table.counts.items()],
        "ignored_columns": [
            IgnoredColumn(name=name, reason=reason)
            for name, reason in table.ignored_columns.items()
        ],
    }
    return Dataset.model_validate(dict(table) | changed)


def view_job(backend: Backend, job: StoredJob) -> Job:
    outcome = read_outcome(backend.store, job)
    if outcome is None:
        latest = backend.live.latest(job.id)
        if _is_running(backend, job):
            return _view(job, Status.RUNNING, latest=latest)
        outcome = read_outcome(backend.store, job)  # it may have ended since the first look
    return view_ended(job, outcome) if outcome else view_queued(job)


def view_jobs(backend: Backend, owner: str, after: str, limit: int) -> Page[Job]:
    records, cursor = backend.store.page(StoredJob, owner, after, limit)
    return Page[Job](
        items=backend.store.blobs.map(partial(view_job, backend), records), next=cursor
    )


def view_queued(job: StoredJob) -> Job:
    return _view(job, Status.QUEUED)


def view_ended(job: StoredJob, outcome: Outcome) -> Job:
    return _view(job, outcome.status, outcome=outcome)


def read_progress(backend: Backend, job: StoredJob, after: Cursor) -> ProgressPage:
    outcome = read_outcome(backend.store, job)
    if outcome is None:
        points, cursor = backend.live.points(job.id, after)
        if _is_running(backend, job):
            return ProgressPage(Status.RUNNING, points, cursor, done=False)
        if (outcome := read_outcome(backend.store, job)) is None:
            return ProgressPage(Status.QUEUED, points, cursor, done=False)
    points, cursor = read_history(backend.store, job, outcome, after)
    return ProgressPage(outcome.status, points, cursor, done=cursor.count >= outcome.n_points)


def _is_running(backend: Backend, job: StoredJob) -> bool:
    if backend.live.count_leases([task.lease for task in all_tasks(job)]):
        return True
    # A job of shards is still under way between one of its tasks and the next.
    return bool(job.shards and backend.store.blobs.names(file_path(job, SHARDS), limit=1))


def _view(
    job: StoredJob, status: Status, *, latest: Latest | None = None, outcome: Outcome | None = None
) -> Job:
    run = outcome or latest
    started_at = run.started_at if run else None
    finished_at = outcome.finished_at if outcome else None
    phase = latest.phase if latest else "gathering shards" if job.shards else "starting"
    point = latest.point if latest else None
    if outcome and outcome.last_point:
        point = Point(**outcome.last_point)
    return Job(
        id=job.id,
        status=status,
        method=job.method,
        dataset=job.dataset,
        source=job.source,
        name=job.name,
        options=job.options,
        time_limit=job.time_limit,
        direction=job.direction,
        phase=phase if status is Status.RUNNING else None,
        attempt=run.attempt if run else None,
        progress=point,
        created_at=job.created_at,
        started_at=started_at,
        finished_at=finished_at,
        queue_seconds=_seconds(job.created_at, started_at),
        fit_seconds=_seconds(started_at, finished_at),
        warnings=[*job.warnings, *(outcome.warnings if outcome else ())],
        error=JobError(**dict(outcome.error)) if outcome and outcome.error else None,
        links=_links(job, status),
    )


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    # Hosts' clocks differ a little.
    return max((end - start).total_seconds(), 0) if start and end else None


def _links(job: StoredJob, status: Status) -> dict[str, str]:
    base = f"/v1/jobs/{job.id}"
    more = _ON_SUCCESS if status is Status.SUCCEEDED else () if status.ended else ("cancel",)
    return {"self": base} | {name: f"{base}/{name}" for name in (*_ALWAYS, *more)}
