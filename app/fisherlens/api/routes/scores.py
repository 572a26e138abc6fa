"""Score a job on a user's own test rows."""

from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.bodies import Body, receive
from fisherlens.api.replies import shape_reply
from fisherlens.api.service import Caller, JobId, Who
from fisherlens.api.shapes import ScoreReply
from fisherlens.api.uploads import Upload
from fisherlens.core.errors import InvalidInput
from fisherlens.core.matching import matching_columns
from fisherlens.core.model import Model
from fisherlens.jobs.datasets import load_sample
from fisherlens.jobs.incomplete import described_for, restored
from fisherlens.jobs.outputs import labels_at

router = APIRouter(prefix="/v1/jobs/{id}", tags=["new rows"])


@router.post("/score", response_model=ScoreReply, openapi_extra=spec.SCORE_REQUEST)
async def score(request: Request, who: Who, id: JobId) -> Response:
    """The error on labelled rows: a file, `{X, y}`, or `{dataset}`."""
    model = await who.service.models.get(who.owner, id)
    async with receive(request) as body:
        return shape_reply(await body.work(who.service, lambda: _score(who, id, model, body)))


def _score(who: Caller, id: str, model: Model, body: Body) -> ScoreReply:
    job, upload = who.job(id), Upload.of(body)
    dataset_id = upload.others.pop("dataset", None)
    upload.refuse_others()
    if dataset_id is None:
        table, _ = upload.read_for(job, model, who.service.limits)
        sample, warnings = table.sample, table.warnings
    else:
        record = who.dataset(str(dataset_id))
        store = who.backend.store
        warnings = described_for(store, record, model.features).warnings
        sample, _ = restored(store, record, model.features, load_sample(store, record))
        if record.id in job.datasets:
            warnings = [*warnings, "The job was fitted to these rows: this is a training error."]
    if not sample.classes:
        detail = f"No row has a label. Name their column with `label`; the job's was {job.label!r}."
        raise InvalidInput("no_labels", detail)
    found = model.score(
        matching_columns(sample, model.features),
        labels_at(sample.classes, sample.y),
        sample.weights,
    )
    return ScoreReply(**(dict(found) | {"warnings": warnings}))
