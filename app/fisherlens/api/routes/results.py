"""What a job found."""

from anyio.to_thread import run_sync
from fastapi import APIRouter, Response

from fisherlens.api import spec
from fisherlens.api.replies import (
    Format,
    FormatQuery,
    components,
    csv_reply,
    download,
    json_reply,
    npy_reply,
)
from fisherlens.api.service import JobId, Who
from fisherlens.api.shapes import FullResult, Matrix, TrainingRows
from fisherlens.core.model.model import Model
from fisherlens.jobs.outputs import read_projection

router = APIRouter(prefix="/v1/jobs/{id}", tags=["results"])

_NPZ = "application/x-npz"


@router.get("/result", response_model=FullResult)
async def get_result(who: Who, id: JobId) -> Response:
    model = await who.service.models.get(who.owner, id)
    return await run_sync(lambda: json_reply(model.result.model_dump(mode="json") | _matrix(model)))


@router.get("/W", response_model=Matrix, responses=spec.OTHER_FORMATS, summary="Get W")
async def get_w(who: Who, id: JobId, format: FormatQuery = "json") -> Response:
    """A row for each feature. Rows are projected by `Y = (X - center) W`."""
    return await run_sync(w_reply, await who.service.models.get(who.owner, id), format)


@router.get("/projection", response_model=TrainingRows, responses=spec.OTHER_FORMATS)
def get_projection(who: Who, id: JobId, format: FormatQuery = "json") -> Response:
    """The rows that the job was fitted to, projected."""
    rows = read_projection(who.backend.store, who.job(id))
    if format == "csv":
        places = {"row": rows.rows, "shard": rows.shards}
        return csv_reply(
            "projection", {"id": rows.ids, **components(rows.Y), "label": rows.labels, **places}
        )
    return npy_reply("projection", rows.Y) if format == "npy" else json_reply(vars(rows))


@router.get("/model", response_class=Response, responses={200: {"content": {_NPZ: {}}}})
async def download_model(who: Who, id: JobId) -> Response:
    """One plain file that `fisherlens.load` opens, to project and predict with no service."""
    model = await who.service.models.get(who.owner, id)
    return download(await run_sync(model.to_bytes), "model.npz", _NPZ)


def _matrix(model: Model) -> dict[str, object]:
    return {"W": model.W, "center": model.center, "features": model.prepared_features}


def w_reply(model: Model, format: Format) -> Response:
    if format == "csv":
        return csv_reply(
            "W", {"feature": model.prepared_features, **components(model.W), "center": model.center}
        )
    return npy_reply("W", model.W) if format == "npy" else json_reply(_matrix(model))
