"""Records as their user sees them. A job comes from Redis until it has ended."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.history import Cursor, RawPoint, read_history
from fisherlens.jobs.live import Latest
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.queue import all_tasks
from fisherlens.jobs.records import Outcome, StoredDataset, StoredJob
from fisherlens.jobs.replies import (
    Category,
    ClassCount,
    Dataset,
    IgnoredColumn,
    Job,
    JobError,
    Page,
    Point,
)
from fisherlens.jobs.shards import gathered_shards
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Store

_MOST_LISTED = 1000  # so that a page of wide tables does not hold every name of each
_ALWAYS = ("progress", "events", "report")
_ON_SUCCESS = ("result", "W", "projection", "transform", "predict", "score", "model")


@dataclass(frozen=True)
class ProgressPage:
    status: Status
    points: list[RawPoint]
    next: Cursor
    done: bool


def view_dataset(record: StoredDataset) -> Dataset:
    table = record.description
    changed = {
        "id": record.id,
        "n_features": len(table.features),
        "warnings": [*table.warnings, *filter(None, [table.group_warning])],
        "classes": [ClassCount(label=label, count=count) for label, count in table.counts.items()],
        "categories": [
            Category(name=name, levels=list(levels)) for name, levels in table.levels.items()
        ],
        "ignored_columns": [
            IgnoredColumn(name=name, reason=reason)
            for name, reason in table.ignored_columns.items()
        ],
    }
    return Dataset.model_validate(dict(table) | changed)


def view_datasets(store: Store, owner: str, after: str, limit: int) -> Page[Dataset]:
    return store.page(StoredDataset, owner, after, limit, _listed_dataset)


def _listed_dataset(record: StoredDataset) -> Dataset:
    whole = view_dataset(record)
    long = (name for name, value in whole if isinstance(value, list) and len(value) > _MOST_LISTED)
    return whole.model_copy(update={name: [] for name in long})


def view_job(backend: Backend, job: StoredJob) -> Job:
    outcome = read_outcome(backend.store, job)
    if outcome is None:
        latest = backend.live.latest(job.id)
        if _is_running(backend, job):
            return _view(job, Status.RUNNING, latest=latest)
        outcome = read_outcome(backend.store, job)  # it may have ended since the first look
    return view_ended(job, outcome) if outcome else view_queued(job)


def view_jobs(backend: Backend, owner: str, after: str, limit: int) -> Page[Job]:
    return backend.store.page(StoredJob, owner, after, limit, partial(view_job, backend))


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
    return ProgressPage(outcome.status, *read_history(backend.store, job, outcome, after))


def _is_running(backend: Backend, job: StoredJob) -> bool:
    if backend.live.count_leases([task.lease for task in all_tasks(job)]):
        return True
    # A job of shards is still under way between one of its tasks and the next.
    return any(gathered_shards(backend.store, job))


def _view(
    job: StoredJob, status: Status, *, latest: Latest | None = None, outcome: Outcome | None = None
) -> Job:
    run = outcome or latest
    started_at = run.started_at if run else None
    finished_at = outcome.finished_at if outcome else None
    phase = latest.phase if latest else "gathering shards" if job.shards else "starting"
    point = outcome.last_point if outcome else latest.point if latest else None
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
        progress=Point(**point) if point else None,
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
