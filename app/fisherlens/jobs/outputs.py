"""What a job leaves on success. It is the job's own, and outlives its dataset and its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from fisherlens.core.data.features import matching_columns
from fisherlens.core.data.sample import Sample
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.errors import Conflict
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.replies import Status
from fisherlens.jobs.store import Store
from fisherlens.jobs.views import read_outcome


@dataclass(frozen=True)
class Projection:
    Y: Floats
    labels: list[str | None]
    ids: list[str] | None


def labels_at(classes: Sequence[str], places: Integers) -> list[Any]:
    """None where the place is UNLABELLED."""
    labels: list[Any] = np.array([*classes, None], dtype=object)[places].tolist()
    return labels


def output_files(model: Model, sample: Sample, ids: list[str] | None) -> dict[str, Payload]:
    return {
        "model.npz": model.to_bytes(),
        "Y.npy": model.transform(matching_columns(sample, model.features)),
        "rows.json": orjson.dumps({"labels": labels_at(sample.classes, sample.y), "ids": ids}),
    }


def read_model(store: Store, job: StoredJob) -> bytes:
    return store.read_file(job, _folder(store, job), "model.npz")


def read_projection(store: Store, job: StoredJob) -> Projection:
    folder = _folder(store, job)
    rows = orjson.loads(store.read_file(job, folder, "rows.json"))
    return Projection(store.read_array(job, folder, "Y.npy"), **rows)


def _folder(store: Store, job: StoredJob) -> str:
    outcome = read_outcome(store, job)
    if outcome is None:
        detail = f"Job {job.id} has not finished. Poll it, or get it with `Prefer: wait=60`."
        raise Conflict("job_unfinished", detail)
    if outcome.error:
        raise Conflict("job_failed", f"Job {job.id} failed: {outcome.error.detail}")
    if outcome.status is Status.CANCELED:
        raise Conflict("job_canceled", f"Job {job.id} was canceled. Submit it again.")
    return outcome.folder
