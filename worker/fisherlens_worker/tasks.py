"""What a work process does: load, fit, save."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from redis import RedisError

from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.errors import FisherlensError
from fisherlens.core.fitting import fit_sample
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model.model import Model
from fisherlens.core.options.base import Options
from fisherlens.core.shards.joint_fit import fit_shards
from fisherlens.core.shards.summary import ShardSummary, summarise
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.datasets import load_group_keys, load_ids, load_sample
from fisherlens.jobs.ending import close_job, end_job, fail_job
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.files import Files
from fisherlens.jobs.incomplete import Restoring
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.outputs import output_files
from fisherlens.jobs.queue import FIT, Task
from fisherlens.jobs.records import SHARDS, Failure, StoredDataset, StoredJob
from fisherlens.jobs.shards import next_tasks
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Store, file_path
from fisherlens.jobs.submission import SOURCE_FILE
from fisherlens_worker.attempts import begin_attempt, gave_up, note_fault
from fisherlens_worker.stream import Stream
from fisherlens_worker.threads import use_free_cores

log = logging.getLogger(__name__)


def run(backend: Backend, task: Task, worker: str) -> None:
    """A fault of the store or Redis leaves the job to be run again; any other ends it."""
    os.setpgrp()  # a signal to the worker's whole group must let the job finish
    store = backend.store
    job = store.find(StoredJob, task.owner, task.job_id)
    if job is None:
        return
    if outcome := read_outcome(store, job):
        close_job(backend, job, outcome)
    elif (attempt := begin_attempt(store, job, task)) is None:
        fail_job(backend, job, gave_up(backend, job))
    else:
        log.info("job started", extra={"job_id": job.id, "part": task.part, "attempt": attempt})
        _attempt(backend, job, task, Stream(backend.live, job, task, worker, attempt))


def time_out(backend: Backend, task: Task, limit: int) -> None:
    if job := backend.store.find(StoredJob, task.owner, task.job_id):
        detail = (
            f"The job was stopped at its time limit of {limit} s. Raise `time_limit`, or lower "
            "`max_iter`, `restarts` or `cv`."
        )
        fail_job(backend, job, Failure(code="time_limit", detail=detail))


def _attempt(backend: Backend, job: StoredJob, task: Task, stream: Stream) -> None:
    try:
        options = parse_options(job.method, job.options)
        if task.part == FIT:
            _fit(backend, job, options, stream)
        else:
            _gather(backend, job, options, task.part)
        return
    except Unavailable as fault:
        note_fault(backend, task, Failure(code=fault.code, detail=fault.detail))
        return
    except FisherlensError as refusal:
        error = Failure(code=refusal.code, detail=refusal.detail)
    except MemoryError:
        error = Failure(code="out_of_memory", detail="The worker ran out of memory.")
    except Exception as bug:
        log.exception("job crashed", extra={"job_id": job.id})
        detail = f"The fit met an unexpected {type(bug).__name__}. The worker's log has the cause."
        error = Failure(code="internal_error", detail=detail)
    end_job(backend, job, Status.FAILED, stream.run, error=error)


def _fit(backend: Backend, job: StoredJob, options: Options, stream: Stream) -> None:
    with stream:
        model, files = (_fit_shards if job.shards else _fit_dataset)(backend, job, options, stream)
    end_job(backend, job, Status.SUCCEEDED, stream.run, warnings=model.result.warnings, files=files)


def _fit_dataset(
    backend: Backend, job: StoredJob, options: Options, stream: Stream
) -> tuple[Model, dict[str, Payload]]:
    store = backend.store
    dataset = store.get(StoredDataset, job.owner, job.datasets[0])
    sample = _load(backend, dataset)
    ids = load_ids(store, dataset)
    if source := _source(store, job):
        restoring = Restoring.of(store, dataset, source)
        sample = restoring.sample(sample)
        ids = restoring.ids(ids)
    if not job.labelled:
        sample = replace(sample, y=np.full_like(sample.y, UNLABELLED), classes=())
    model = fit_sample(sample, options, source=source, observer=stream)
    stream.phase("saving")
    return model, output_files(model, sample, ids)


def _fit_shards(
    backend: Backend, job: StoredJob, options: Options, stream: Stream
) -> tuple[Model, dict[str, Payload]]:
    use_free_cores(backend)
    shards = (_load_shard(backend, job, position) for position in range(len(job.shards)))
    model, kept, places = fit_shards(
        _summaries(backend.store, job), shards, options, observer=stream
    )
    stream.phase("saving")
    return model, output_files(model, kept, shards=places)


def _gather(backend: Backend, job: StoredJob, options: Options, part: str) -> None:
    store = backend.store
    sample = _load_shard(backend, job, int(part))
    keys = load_group_keys(store, store.get(StoredDataset, job.owner, job.shards[int(part)]))
    summary = summarise(sample, options, job.row_share, keys)
    store.write_files(job, SHARDS, {part: summary.to_bytes()})
    # No task waits for another: the last shard to finish queues the fit.
    if read_outcome(store, job):
        store.blobs.delete_folder(file_path(job, SHARDS))
    elif next_tasks(store, job) == [Task.of(job)]:
        with suppress(RedisError):
            backend.queue.put(job, [Task.of(job)], at_front=True)


def _load(backend: Backend, dataset: StoredDataset) -> Sample:
    sample = load_sample(backend.store, dataset)
    use_free_cores(backend, sample.X.shape)
    return sample


def _load_shard(backend: Backend, job: StoredJob, position: int) -> Sample:
    dataset = backend.store.get(StoredDataset, job.owner, job.shards[position])
    return replace(_load(backend, dataset), gaps=job.gaps)


def _source(store: Store, job: StoredJob) -> Model | None:
    return Files.of(store, job).read(SOURCE_FILE, Model.from_bytes) if job.source else None


def _summaries(store: Store, job: StoredJob) -> Iterator[ShardSummary]:
    files = Files(store, job, SHARDS, checksums={})  # an npz holds checksums of its own
    for position in range(len(job.shards)):
        yield files.read(str(position), partial(ShardSummary.from_bytes, job_codes=job.codes))
