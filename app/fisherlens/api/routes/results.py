"""What a job found."""

from fastapi import APIRouter, Response

from fisherlens.api import spec
from fisherlens.api.model_cache import Served
from fisherlens.api.replies import (
    NUMBER_BYTES,
    Format,
    FormatQuery,
    components,
    csv_reply,
    download,
    json_reply,
    npy_reply,
)
from fisherlens.api.service import Caller, JobId, Who
from fisherlens.api.shapes import FullResult, Matrix, TrainingRows
from fisherlens.api.turns import claim
from fisherlens.core.model.model import Model
from fisherlens.jobs.outputs import Projection, read_projection
from fisherlens.tables.writing import Column

router = APIRouter(prefix="/v1/jobs/{id}", tags=["results"])

_NPZ = "application/x-npz"


@router.get("/result", response_model=FullResult)
async def get_result(who: Who, id: JobId) -> Response:
    served = await who.service.models.served(who.owner, id)
    document = vars(served.model.result) | _matrix(served.model)
    return await who.work(lambda: json_reply(document), served.size)


@router.get("/W", response_model=Matrix, responses=spec.OTHER_FORMATS, summary="Get W")
async def get_w(who: Who, id: JobId, format: FormatQuery = "json") -> Response:
    """A row for each feature. Rows are projected by `Y = (X - center) W`."""
    served = await who.service.models.served(who.owner, id)
    return await who.work(lambda: w_reply(served.model, format), served.size)


@router.get("/projection", response_model=TrainingRows, responses=spec.OTHER_FORMATS)
async def get_projection(who: Who, id: JobId, format: FormatQuery = "json") -> Response:
    """The rows that the job was fitted to, projected."""
    served = await who.service.models.served(who.owner, id)
    return await who.work(lambda: _projection_reply(fitted_rows(who, id, served), format))


@router.get("/model", response_class=Response, responses={200: {"content": {_NPZ: {}}}})
async def download_model(who: Who, id: JobId) -> Response:
    """One plain file that `fisherlens.load` opens, to project and predict with no service."""
    served = await who.service.models.served(who.owner, id)
    model = served.model
    return await who.work(lambda: download([model.to_bytes()], "model.npz", _NPZ), served.size)


def fitted_rows(who: Caller, id: str, served: Served) -> Projection:
    row_bytes = served.model.W.shape[1] * NUMBER_BYTES + served.longest_label
    claim(int(served.model.counts.sum()) * row_bytes)
    rows = read_projection(who.backend.store, who.job(id))
    claim(len(rows.Y) * row_bytes)  # the counts are of weights, and of labelled rows only
    return rows


def _projection_reply(rows: Projection, format: Format) -> Response:
    if format == "csv":
        places = {"row": rows.rows, "shard": rows.shards}
        return csv_reply(
            "projection", {"id": rows.ids, **components(rows.Y), "label": rows.labels, **places}
        )
    return npy_reply("projection", rows.Y) if format == "npy" else json_reply(vars(rows))


def _matrix(model: Model) -> dict[str, object]:
    return {"W": model.W, "center": model.center, "features": model.prepared_features}


def w_columns(model: Model) -> dict[str, Column]:
    return {"feature": model.prepared_features, **components(model.W), "center": model.center}


def w_reply(model: Model, format: Format) -> Response:
    if format == "csv":
        return csv_reply("W", w_columns(model))
    return npy_reply("W", model.W) if format == "npy" else json_reply(_matrix(model))
