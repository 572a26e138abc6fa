"""Transform and predict. These are direct routes: see `Gate`."""

from collections.abc import Callable

import numpy as np
from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.bodies import Body, is_json, receive, receive_json
from fisherlens.api.model_cache import Served
from fisherlens.api.replies import (
    Format,
    components,
    csv_reply,
    json_reply,
    npy_reply,
    parse_format,
    with_ids,
)
from fisherlens.api.service import Service, service_of
from fisherlens.api.shapes import Prediction, ProjectedRows
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import TooLarge
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.jobs.outputs import labels_at
from fisherlens.tables.json_rows import rows_from_body
from fisherlens.tables.options import Limits, parse_read_options
from fisherlens.tables.reading import read_rows
from fisherlens.tables.table import JobColumns, Rows

router = APIRouter(prefix="/v1/jobs/{id}", tags=["new rows"], responses=spec.OTHER_FORMATS)

Answer = Callable[[Model, Rows, Format, Limits], Response]


@router.post("/transform", response_model=ProjectedRows, openapi_extra=spec.ROWS_REQUEST)
async def transform(request: Request) -> Response:
    """Project rows. Columns are matched by name; a row with gaps gives nulls."""
    return await _answer(request, _projected)


@router.post("/predict", response_model=Prediction, openapi_extra=spec.ROWS_REQUEST)
async def predict(request: Request) -> Response:
    """Classify rows by the Gaussian rule in the projected space."""
    return await _answer(request, _predicted)


async def _answer(request: Request, answer: Answer) -> Response:
    service = service_of(request)
    served = await service.models.served(request.scope["owner"], request.path_params["id"])
    if not is_json(request):
        async with receive(request) as body:
            return await body.work(service, lambda: _work(service, served, body, answer))
    body = await receive_json(request)
    if is_quick(body, served.model):
        return _work(service, served, body, answer)
    return await body.work(service, lambda: _work(service, served, body, answer))


def is_quick(body: Body, model: Model) -> bool:
    """Whether the work is less than handing it to a thread."""
    return body.size * len(model.classes) <= 2**19


def _work(service: Service, served: Served, body: Body, answer: Answer) -> Response:
    model = served.model
    format = parse_format(body.fields.pop("format", "json"))
    if body.json is None:
        options = parse_read_options({"missing_values": served.missing_values} | body.fields)
        like = JobColumns(model.features, decimal=served.decimal)
        rows = read_rows(body.file, like, options, service.limits)
    else:
        rows = rows_from_body(body.json, model.features)
        rows.X = served.with_gaps(rows.X)
    return answer(model, rows, format, service.limits)


def _projected(model: Model, rows: Rows, format: Format, limits: Limits) -> Response:
    Y = model.transform(rows.X)
    if format == "json":
        return json_reply(with_ids({"Y": Y}, rows.ids))
    if format == "npy":
        return npy_reply("projection", Y)
    return csv_reply("projection", {"id": rows.ids, **components(Y)})


def _predicted(model: Model, rows: Rows, format: Format, limits: Limits) -> Response:
    check_prediction_size(model, rows, limits)
    probabilities = model.predict_proba(rows.X)
    if format == "npy":
        return npy_reply("probabilities", probabilities)
    labels = likeliest_labels(model, probabilities)
    if format == "json":
        document = {"labels": labels, "classes": model.classes, "probabilities": probabilities}
        return json_reply(with_ids(document, rows.ids))
    columns = {f"p({label})": p for label, p in zip(model.classes, probabilities.T, strict=True)}
    return csv_reply("predictions", {"id": rows.ids, "label": labels, **columns})


def check_prediction_size(model: Model, rows: Rows, limits: Limits) -> None:
    most = limits.max_bytes // (8 * len(model.classes))
    if len(rows.X) > most:
        detail = f"With {len(model.classes):,} classes, send at most {most:,} rows at a time."
        raise TooLarge("reply_too_large", detail)


def likeliest_labels(model: Model, probabilities: Floats) -> list[str | None]:
    gaps = np.isnan(probabilities[:, 0])
    return labels_at(model.classes, np.where(gaps, UNLABELLED, probabilities.argmax(axis=1)))
