"""Score a job on a user's own test rows."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.bodies import Body, receive
from fisherlens.api.model_cache import Served
from fisherlens.api.replies import json_reply
from fisherlens.api.routes.results import fitted_rows
from fisherlens.api.service import Caller, JobId, Who
from fisherlens.api.shapes import ScoreReply
from fisherlens.api.turns import claim
from fisherlens.api.uploads import Upload
from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import as_seen_by
from fisherlens.core.model.model import Model
from fisherlens.core.model.preparation import usable_rows
from fisherlens.core.model.steps.imputing import Imputing
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import Score
from fisherlens.core.wording import listed
from fisherlens.jobs.datasets import load_sample
from fisherlens.jobs.incomplete import Restoring
from fisherlens.jobs.outputs import Projection
from fisherlens.jobs.records import StoredDataset

_FEW_SEEN = 0.05  # of the rows

router = APIRouter(prefix="/v1/jobs/{id}", tags=["new rows"])


@router.post("/score", response_model=ScoreReply, openapi_extra=spec.SCORE_REQUEST)
async def score(request: Request, who: Who, id: JobId) -> Response:
    """The error on labelled rows: a file, `{X, y}`, or `{dataset}`. A rejected row is an error."""
    served = await who.service.models.served(who.owner, id)
    async with receive(request) as body:
        return await body.work(who.service, lambda: json_reply(_score(who, id, served, body)))


def _score(who: Caller, id: str, served: Served, body: Body) -> ScoreReply:
    job = who.job(id)
    model = served.model
    upload = Upload.of(body)
    dataset_id = upload.others.pop("dataset", None)
    reject = upload.others.pop("reject", None)
    upload.refuse_others()
    if dataset_id is None:
        table, _ = upload.read(who.service.limits, served.columns)
        sample = table.sample
        warnings = table.warnings
    else:
        _check_dataset(dataset_id, upload)
        record = who.dataset(dataset_id)
        claim(_loaded_bytes(record))
        restoring = Restoring.of(who.backend.store, record, model)
        sample = restoring.sample(load_sample(who.backend.store, record))
        warnings = restoring.description().warnings
    if not sample.classes:
        detail = f"No row has a label. Name their column with `label`; the job's was {job.label!r}."
        raise InvalidInput("no_labels", detail)
    classes = len(model.classes) + len(sample.classes)
    claim(8 * classes * (len(sample.y) + classes))  # the likelihoods, and the confusion matrix
    sample, left_out = usable_rows(as_seen_by(model, sample))
    answer = model.answer(_filled(sample, model), reject, probabilities=False)
    found = model.score_answer(answer, sample)
    warnings = [*warnings, *left_out, *_unknown_labels(found, model), *answer.warnings]
    if dataset_id in job.datasets:
        warnings.append("The job was fitted to these rows: this is a training error.")
    else:
        warnings += _seen_rows(answer.Y, fitted_rows(who, id, served))
    return ScoreReply(**dict(found), warnings=warnings)


def _loaded_bytes(record: StoredDataset) -> int:
    table = record.description
    return 8 * (table.n_samples + table.dropped_rows) * len(table.features)


def _filled(sample: Sample, model: Model) -> Floats:
    """A table that asks for imputing takes its own means, if the model has none."""
    if model.gaps.impute or not sample.gaps.impute:
        return sample.X
    imputing = Imputing.of(sample, np.arange(len(sample.y)))
    imputing.means[list(model.category_columns)] = np.nan  # there a gap is a level
    return imputing.apply(sample.X)


def _check_dataset(dataset_id: Any, upload: Upload) -> None:
    if not isinstance(dataset_id, str):
        raise InvalidInput("invalid_option", "`dataset` must be one id. Score shards one by one.")
    if upload.arrays and upload.arrays["X"] is not None:
        raise InvalidInput("invalid_option", "The body has both `dataset` and `X`. Send only one.")
    if upload.reading:
        detail = f"A dataset has been read already. Give {listed(upload.reading)} with its upload."
        raise InvalidInput("unused_option", detail)


def _unknown_labels(found: Score, model: Model) -> list[str]:
    unknown = found.classes[len(model.classes) :]
    return [f"The job has no class {listed(unknown)}, so those rows are errors."] if unknown else []


def _seen_rows(Y: Floats, fitted: Projection) -> list[str]:
    """The training file, sent again, is known by where its rows land."""
    known = np.sort(fitted.Y[[label is not None for label in fitted.labels]].sum(axis=1))
    places = Y.sum(axis=1)
    rounding = 1e-11 * np.abs(known).max(initial=0)
    first, last = (np.searchsorted(known, places + gap) for gap in (-rounding, rounding))
    if (seen := np.count_nonzero(last > first)) <= _FEW_SEEN * len(Y):
        return []
    return [
        f"The job was fitted to rows equal to {seen:,} of these {len(Y):,}. "
        "If they are the same samples, that part is a training error."
    ]
