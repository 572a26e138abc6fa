"""How far a job of shards has come, which the store alone tells."""

from collections.abc import Iterator

from fisherlens.jobs.queue import Task, shard_tasks
from fisherlens.jobs.records import SHARDS, StoredJob
from fisherlens.jobs.store import Store, file_path


def gathered_shards(store: Store, job: StoredJob) -> Iterator[str]:
    """Their positions."""
    if job.shards:
        yield from filter(str.isdecimal, store.blobs.names(file_path(job, SHARDS)))


def next_tasks(store: Store, job: StoredJob) -> list[Task]:
    """The shards still to be gathered or, when there are none, the fit."""
    gathered = set(gathered_shards(store, job))
    return [task for task in shard_tasks(job) if task.part not in gathered] or [Task.of(job)]
