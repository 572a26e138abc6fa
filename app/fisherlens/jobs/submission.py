"""Accepting a job: all that can be refused is refused before anything is written."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from redis import RedisError

from fisherlens.core import refusals
from fisherlens.core.data.features import match_names, positions
from fisherlens.core.data.labels import lookalikes
from fisherlens.core.data.names import folded
from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import check, estimate_memory
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model.model import Model
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.options.lists import split_list
from fisherlens.core.shards.planning import (
    check_shards,
    estimate_shard_memory,
    merge_outlines,
    row_share,
)
from fisherlens.core.training.checks import constant_features
from fisherlens.core.wording import counted, listed
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.deleting import confirm_datasets
from fisherlens.jobs.errors import Conflict, Damaged, QueueFull, Unavailable
from fisherlens.jobs.fields import JobFields
from fisherlens.jobs.idempotency import Key
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.incomplete import Restoring
from fisherlens.jobs.lanes import Lane, is_small
from fisherlens.jobs.outputs import read_model
from fisherlens.jobs.queue import Task, shard_tasks
from fisherlens.jobs.records import Description, StoredDataset, StoredJob
from fisherlens.jobs.store import Store

log = logging.getLogger(__name__)

SOURCE_FILE = "source.npz"


@dataclass(frozen=True)
class Source:
    job: StoredJob
    model: Model


@dataclass(frozen=True)
class Order:
    """A job's method and options, checked as far as they can be without its data."""

    owner: str
    options: Options
    source: Source | None
    time_limit: int


@dataclass(frozen=True)
class CheckedOrder:
    """An order that has been checked against its data."""

    order: Order
    datasets: Sequence[Description]
    outline: Outline  # of the whole table
    memory: int
    row_share: float
    labelled: bool
    group_warnings: list[str]


def take_order(backend: Backend, owner: str, values: Mapping[str, Any]) -> Order:
    given = {name: value for name, value in values.items() if value is not None}
    fields = refusals.parse(JobFields, given)
    rest = {name: value for name, value in given.items() if name not in JobFields.model_fields}
    options = parse_options(fields.method, rest)
    longest = backend.settings.max_job_seconds
    if (fields.time_limit or 0) > longest:
        detail = f"time_limit may be at most {longest} seconds (FISHERLENS_MAX_JOB_SECONDS)."
        raise InvalidInput("invalid_option", detail)
    if options.needs_source != (fields.source is not None):
        need = "needs `source`, the id of a fitted job" if options.needs_source else None
        detail = f"The method {fields.method} {need or 'does not use `source`'}."
        raise InvalidInput("invalid_option", detail)
    _check_room(backend, owner)
    source = None if fields.source is None else _find_source(backend.store, owner, fields.source)
    return Order(owner, options, source, fields.time_limit or longest)


def find_datasets(store: Store, order: Order, ids: str | list[str]) -> list[Description]:
    ids = [ids] if isinstance(ids, str) else ids
    if len(set(ids)) < len(ids):
        raise InvalidInput("repeated_shard", "`dataset` names a shard twice. List each once.")
    records = store.blobs.map(lambda id: store.get(StoredDataset, order.owner, id), ids)
    if order.source:
        return [Restoring.of(store, record, order.source.model).description() for record in records]
    return [record.description for record in records]


def check_order(
    backend: Backend, order: Order, datasets: Sequence[Description], sharded: bool
) -> CheckedOrder:
    source = order.source
    # A new scene's label must have been asked for, or be the column that the source learnt from.
    labelled = source is None or not datasets[0].label_guessed or _same_label(datasets[0], source)
    outlines = [dataset.outline(labelled=labelled) for dataset in datasets]
    order, of_groups = (order, []) if sharded else _within_groups(order, datasets[0])
    options = order.options
    if sharded:
        _check_one_label(datasets)
        # The fit chooses afresh among the ids of all the shards, and may find other groups.
        outlines = [
            replace(outline, n_groups=None) if shard.group_guessed else outline
            for outline, shard in zip(outlines, datasets, strict=True)
        ]
        outline = merge_outlines(outlines)
        for shard in datasets:
            positions(outline.features, shard.features, shard.repeated_features)
        check_shards(options, outline)
        memory = estimate_shard_memory(options, outlines)
        share = row_share(options, outline)
    else:
        outline = outlines[0]
        model = source.model if source else None
        check(options, outline, model)
        memory = estimate_memory(options, outline, model)
        share = 1.0
    if source is None:
        _check_variation(datasets)
    if memory > (limit := backend.settings.max_job_bytes):
        detail = (
            f"This job would need about {memory / 2**20:,.0f} MiB of memory, and the limit is "
            f"{limit / 2**20:,.0f} MiB (FISHERLENS_MAX_JOB_BYTES). Use fewer features or "
            "components, or upload the rows as shards."
        )
        raise InvalidInput("job_too_large", detail)
    return CheckedOrder(order, datasets, outline, memory, share, labelled, of_groups)


def submit(
    backend: Backend, checked: CheckedOrder, dataset: str | list[str], token: str, key: Key | None
) -> StoredJob:
    order = checked.order
    first = checked.datasets[0]
    options = order.options.model_dump(mode="json")
    record = StoredJob(
        owner=order.owner,
        id=f"{StoredJob.prefix}_{token}",
        folder=new_token(),
        key=key.digest if key else None,
        dataset=dataset,
        source=order.source.job.id if order.source else None,
        name=first.name,
        label=(checked.labelled and first.label)
        or (order.source.job.label if order.source else None),
        codes=list(checked.outline.gaps.codes),
        impute=checked.outline.gaps.impute,
        measured_values=_measured_values(checked),
        decimal=first.decimal or (order.source.job.decimal if order.source else None),
        labelled=checked.labelled,
        method=options.pop("method"),
        options=options,
        direction=order.options.direction,
        time_limit=order.time_limit,
        memory=checked.memory,
        small=is_small(order.options, checked.outline, checked.memory),
        row_share=checked.row_share,
        warnings=_warnings(checked),
    )
    # The job keeps a copy of its source, which may be deleted before the job runs.
    files = {SOURCE_FILE: order.source.model.to_bytes()} if order.source else {}
    job = backend.store.add(record, files)
    if job.folder == record.folder:
        with suppress(Unavailable):  # at worst the job fails for want of its dataset
            confirm_datasets(backend.store, job)
        log.info("job accepted", extra={"job_id": job.id, "method": job.method})
        with suppress(RedisError):  # the job is in the store, from which recovery queues it
            backend.queue.put(job, shard_tasks(job) or [Task.of(job)])
    return job


def _check_room(backend: Backend, owner: str) -> None:
    limit = backend.settings.max_queued_jobs
    lanes = [Lane(owner, small=True), Lane(owner, small=False)]
    if sum(backend.queue.rq(lane).count for lane in lanes) < limit:
        return
    if len({task.job_id for task in backend.queue.waiting(lanes)}) >= limit:
        detail = f"You have {limit} jobs waiting (FISHERLENS_MAX_QUEUED_JOBS). Let some finish."
        raise QueueFull("queue_full", detail)


def _within_groups(order: Order, table: Description) -> tuple[Order, list[str]]:
    """The order, and warnings of its groups. Those that nobody asked for cause no refusal."""
    warnings = [table.group_warning] if table.group_warning else []
    cv = (order.options.cv or 0) if isinstance(order.options, ProjectionOptions) else 0
    if not (table.group_guessed and table.n_groups and table.n_groups < cv <= table.n_samples):
        return order, warnings
    warnings.append(f"cv is {cv}, but {counted(table.n_groups, 'group')} make only as many folds.")
    options = order.options.model_copy(update={"cv": table.n_groups})
    return replace(order, options=options), warnings


def _check_one_label(shards: Sequence[Description]) -> None:
    names = {folded(shard.label): shard.label for shard in shards if shard.label}
    if len(names) > 1 and any(shard.label_guessed for shard in shards):
        detail = (
            f"The shards took their labels from different columns: {listed(names.values())}. "
            "Upload each with `label` set."
        )
        raise InvalidInput("shards_differ", detail)


def _check_variation(datasets: Sequence[Description]) -> None:
    rows = [
        each.constant_row and dict(zip(each.features, each.constant_row, strict=True))
        for each in datasets
        if each.counts
    ]
    if all(row and row == rows[0] for row in rows):
        raise constant_features()


def _find_source(store: Store, owner: str, id: str) -> Source:
    job = store.get(StoredJob, owner, id)
    try:
        model = read_model(store, job)
    except Damaged:
        raise
    except Conflict as error:
        detail = f"The source must be a job that has succeeded. {error}"
        raise InvalidInput(error.code.replace("job", "source"), detail) from error
    return Source(job, model)


def _same_label(dataset: Description, source: Source) -> bool:
    return match_names([source.job.label or ""], [dataset.label or ""]) == [0]


def _measured_values(checked: CheckedOrder) -> list[str]:
    source = checked.order.source
    values = [value for each in checked.datasets for value in split_list(each.measured_values)]
    return list(dict.fromkeys([*(source.job.measured_values if source else ()), *values]))


def _warnings(checked: CheckedOrder) -> list[str]:
    warnings = [warning for dataset in checked.datasets for warning in dataset.warnings]
    warnings += checked.group_warnings
    if len(checked.datasets) > 1:
        warnings += lookalikes(checked.outline.counts)
    if not checked.labelled:
        warnings.append(
            f"The column {checked.datasets[0].label!r} is not the source's label column, so the "
            "rows count as unlabelled. To use it, name it as `label` in the upload."
        )
    return list(dict.fromkeys(warnings))
