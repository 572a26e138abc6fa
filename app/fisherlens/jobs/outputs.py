"""What a job leaves on success. It is the job's own, and outlives its dataset and its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import orjson

from fisherlens.core.data.features import matching_columns
from fisherlens.core.data.sample import Sample
from fisherlens.core.formats import Document
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.datasets import first_if_consecutive, lines_from
from fisherlens.jobs.errors import Conflict
from fisherlens.jobs.files import Files
from fisherlens.jobs.migrations import FITTED_ROWS, with_format
from fisherlens.jobs.outcomes import read_outcome
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.status import Status
from fisherlens.jobs.store import Store
from fisherlens.tables.table import JobColumns


@dataclass(frozen=True, kw_only=True)
class Projection:
    """The rows that a job was fitted to."""

    Y: Floats
    labels: list[str | None]
    ids: list[str] | None
    rows: Integers | None  # each row's line in its file, if the dataset kept them
    shards: Integers | None  # for a job of shards, each row's place in their list


def labels_at(classes: Sequence[str | None], places: Integers) -> list[Any]:
    """None where the place is UNLABELLED."""
    labels: list[Any] = np.array([*classes, None], dtype=object)[places].tolist()
    return labels


def output_files(
    model: Model, sample: Sample, ids: list[str] | None = None, shards: Integers | None = None
) -> dict[str, Payload]:
    Y = model.transform(matching_columns(sample, model.features))
    answered = ~np.isnan(Y[:, 0])  # the others have gaps by the source's codes
    lines = None if sample.lines is None else sample.lines[answered]
    first_line = first_if_consecutive(lines) if shards is None else None
    classes = [None if model.no_data.is_code(label) else label for label in sample.classes]
    rows = {
        "format": FITTED_ROWS.number,
        "labels": labels_at(classes, sample.y[answered]),
        "ids": ids and list(compress(ids, answered.tolist())),
        "first_line": first_line,
        "lines": lines if first_line is None else None,
        "shard_sizes": None if shards is None else np.bincount(shards[answered]),
    }
    return {
        "model.npz": model.to_bytes(),
        "Y.npy": Y if answered.all() else Y[answered],
        "rows.json": orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY),
    }


def read_model(store: Store, job: StoredJob) -> Model:
    return _outputs(store, job).read("model.npz", partial(Model.from_bytes, job_codes=job.codes))


def job_columns(job: StoredJob, model: Model) -> JobColumns:
    """What the reader needs, to read another file as the job's own was read."""
    return JobColumns(
        model.features,
        job.label,
        job.decimal,
        model.gaps,
        job.measured_values,
        model.category_columns,
    )


def read_projection(store: Store, job: StoredJob) -> Projection:
    outputs = _outputs(store, job)
    rows = outputs.read("rows.json", _decode_rows)
    Y = outputs.read_array("Y.npy")
    lines = rows["lines"]
    sizes = rows["shard_sizes"]
    return Projection(
        Y=Y,
        labels=rows["labels"],
        ids=rows["ids"],
        rows=lines_from(rows["first_line"], len(Y)) if lines is None else np.array(lines),
        shards=None if sizes is None else np.repeat(np.arange(len(sizes)), sizes),
    )


def _decode_rows(file: bytes) -> Document:
    return FITTED_ROWS.upgraded(with_format(orjson.loads(file)))


def _outputs(store: Store, job: StoredJob) -> Files:
    outcome = read_outcome(store, job)
    if outcome is None:
        detail = f"Job {job.id} has not finished. Poll it, or get it with `Prefer: wait=60`."
        raise Conflict("job_unfinished", detail)
    if outcome.error:
        raise Conflict("job_failed", f"Job {job.id} failed: {outcome.error.detail}")
    if outcome.status is Status.CANCELED:
        raise Conflict("job_canceled", f"Job {job.id} was canceled. Submit it again.")
    return Files.of_outcome(store, job, outcome)
