"""Transform and predict. These are direct routes: see `Gate`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.bodies import Body, is_json, receive, receive_json
from fisherlens.api.model_cache import Served
from fisherlens.api.queries import with_body_fields
from fisherlens.api.replies import (
    NUMBER_BYTES,
    Format,
    components,
    csv_reply,
    json_reply,
    npy_reply,
    parse_format,
    with_ids,
    with_warnings_header,
)
from fisherlens.api.service import Service, service_of
from fisherlens.api.shapes import Prediction, ProjectedRows
from fisherlens.api.turns import claim
from fisherlens.api.uploads import ARRAYS
from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.core.model.answer import gap_reasons
from fisherlens.core.model.model import Model
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import listed
from fisherlens.jobs.outputs import labels_at
from fisherlens.tables.json_rows import parse_with_rows, rows_from_document
from fisherlens.tables.options import Limits, ReadOptions, parse_read_options
from fisherlens.tables.reading import read_rows
from fisherlens.tables.table import Rows

router = APIRouter(prefix="/v1/jobs/{id}", tags=["new rows"], responses=spec.OTHER_FORMATS)


class Wish(NamedTuple):
    """What the caller has asked of the reply, and what the service allows."""

    format: Format
    reject: Any
    limits: Limits
    longest_label: int


Reply = Callable[[Model, Rows, Wish], Response]


@router.post("/transform", response_model=ProjectedRows, openapi_extra=spec.ROWS_REQUEST)
async def transform(request: Request) -> Response:
    """Project rows. Columns are matched by name. A gap gives nulls, unless the job imputes."""
    return await _answer(request, _projected)


@router.post("/predict", response_model=Prediction, openapi_extra=spec.PREDICT_REQUEST)
async def predict(request: Request) -> Response:
    """Classify rows. One that is far beyond the training rows gets no label, and a reason."""
    return await _answer(request, _predicted)


async def _answer(request: Request, reply: Reply) -> Response:
    service = service_of(request)
    served = await service.models.served(request.scope["owner"], request.path_params["id"])
    if not is_json(request):
        async with receive(request) as body:
            return await body.work(service, lambda: _work(service, served, body, reply))
    body = await receive_json(request)
    quick = is_quick(body, served.model)
    return await body.work(service, lambda: _work(service, served, body, reply), quick=quick)


def is_quick(body: Body, model: Model) -> bool:
    """Whether the work is less than handing it to a thread."""
    return body.size * len(model.classes) <= 2**19


def _work(service: Service, served: Served, body: Body, reply: Reply) -> Response:
    fields = dict(body.fields)
    format = parse_format(fields.pop("format", "json"))
    if body.json is None:
        reject = fields.pop("reject", None)
        options = parse_read_options(fields)
        _check_missing(options, served.model)
        codes = split_list(options.missing_values)
        rows = read_rows(body.file, served.columns, options, service.limits)
    else:
        document = parse_with_rows(body.json)
        if others := {name: value for name, value in document.items() if name not in ARRAYS}:
            fields = with_body_fields(fields, others)
        reject = fields.pop("reject", None)
        codes = _codes(fields) if fields else []
        rows = rows_from_document(document, served.columns)
    wish = Wish(format, reject, service.limits, served.longest_label)
    return reply(served.model.with_missing_values(codes), rows, wish)


def _check_missing(options: ReadOptions, model: Model) -> None:
    if options.missing and (options.missing == "impute") != model.gaps.impute:
        detail = "What becomes of a gap in new rows is settled by the fit. Give `missing` to that."
        raise InvalidInput("unused_option", detail)


def _codes(fields: dict[str, Any]) -> list[str]:
    """Of the fields for reading, JSON rows have a use for `missing_values` alone."""
    options = parse_read_options(fields)
    if unused := sorted(options.model_fields_set - {"missing_values"}):
        raise InvalidInput("unused_option", f"JSON rows have no use for {listed(unused)}.")
    return split_list(options.missing_values)


def _projected(model: Model, rows: Rows, wish: Wish) -> Response:
    if wish.reject is not None:
        raise InvalidInput("unused_option", "Every row is projected. Give `reject` to predict.")
    claim_projection(model, len(rows.X))
    Y = model.transform(rows.X)
    warnings = model.projection_warnings(rows.X)
    if wish.format == "json":
        document = {"Y": Y, "reasons": gap_reasons(Y), "warnings": warnings}
        return json_reply(with_ids(document, rows.ids))
    if wish.format == "npy":
        return with_warnings_header(npy_reply("projection", Y), warnings)
    return with_warnings_header(
        csv_reply("projection", {"id": rows.ids, **components(Y)}), warnings
    )


def _predicted(model: Model, rows: Rows, wish: Wish) -> Response:
    claim_prediction(model, len(rows.X), wish.longest_label, wish.limits)
    answer = model.answer(rows.X, wish.reject)
    if wish.format == "npy":
        return with_warnings_header(
            npy_reply("probabilities", answer.probabilities), answer.warnings
        )
    labels = labels_at(model.classes, answer.places)
    if wish.format == "json":
        document = {
            "labels": labels,
            "classes": model.classes,
            "probabilities": answer.probabilities,
            "typicality": answer.typicality,
            "reasons": answer.reasons,
            "warnings": answer.warnings,
        }
        return json_reply(with_ids(document, rows.ids))
    by_class = zip(model.classes, answer.probabilities.T, strict=True)
    columns = {
        "id": rows.ids,
        "label": labels,
        **{f"p({label})": shares for label, shares in by_class},
        "typicality": answer.typicality,
        "reason": answer.reasons,
    }
    return with_warnings_header(csv_reply("predictions", columns), answer.warnings)


def claim_projection(model: Model, count: int) -> None:
    claim(count * model.W.shape[1] * NUMBER_BYTES)


def claim_prediction(model: Model, count: int, longest_label: int, limits: Limits) -> None:
    """Each row gets a probability for each class, and a label, however few bytes it came in."""
    classes = len(model.classes)
    most = limits.max_bytes // max(8 * classes, longest_label)
    if count > most:
        raise TooLarge(
            "reply_too_large",
            f"The answers would take over {limits.max_bytes:,} bytes "
            f"(FISHERLENS_MAX_UPLOAD_BYTES). With this job's {classes:,} classes, "
            f"send at most {most:,} rows at a time.",
        )
    numbers = count * (classes + model.W.shape[1])
    claim(numbers * NUMBER_BYTES + (count + classes) * longest_label)
