"""Counts the starts of a task in the store, so that one which keeps dying is given up."""

import logging
from contextlib import suppress
from itertools import count, takewhile

from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.queue import Task
from fisherlens.jobs.records import ATTEMPTS, Failure, StoredJob
from fisherlens.jobs.store import Store, file_path

log = logging.getLogger(__name__)

_MOST_LOST = 5
_MOST_LOST_IF_SMALL = 15  # it is hardly what ran the machine out of memory, and costs little
_EXCUSED = "-excused"


def begin_attempt(store: Store, job: StoredJob, task: Task) -> int | None:
    """Its number, or None if too many have been lost."""
    attempt = 1
    lost = 0
    while lost < _most_lost(job):
        path = _path(job, task, attempt)
        if store.blobs.create(path, b""):
            return attempt
        lost += not store.blobs.exists(path + _EXCUSED)
        attempt += 1
    return None


def excuse_attempt(backend: Backend, task: Task) -> None:
    """Its worker has been asked to stop, so the job is not to blame if it is cut short."""
    store = backend.store
    job = store.get(StoredJob, task.owner, task.job_id)
    begun = list(takewhile(store.blobs.exists, (_path(job, task, number) for number in count(1))))
    if begun:
        store.blobs.create(begun[-1] + _EXCUSED, b"")


def death(how: str) -> Failure:
    detail = (
        f"Its process was killed {how}, which most often means that it ran out of memory. "
        "Try fewer features, or shards of rows."
    )
    return Failure(code="worker_died", detail=detail)


def note_fault(backend: Backend, task: Task, fault: Failure) -> None:
    """Keeps the cause for the message of a job that gives up."""
    log.warning("attempt lost: %s", fault.detail, extra={"job_id": task.job_id, "part": task.part})
    with suppress(RedisError):
        backend.live.note_fault(task.job_id, fault)


def gave_up(backend: Backend, job: StoredJob) -> Failure:
    last = backend.live.fault(job.id) or death("together with its worker")
    detail = f"The job was cut short {_most_lost(job)} times. {last.detail}"
    return Failure(code=last.code, detail=detail)


def _most_lost(job: StoredJob) -> int:
    return _MOST_LOST_IF_SMALL if job.small else _MOST_LOST


def _path(job: StoredJob, task: Task, attempt: int) -> str:
    return file_path(job, ATTEMPTS, f"{task.part}-{attempt}")
