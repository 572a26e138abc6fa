"""The parts of the OpenAPI document that FastAPI cannot work out, since routes read raw bodies."""

from functools import cache
from typing import Annotated, Any

from fastapi import FastAPI, Query

from fisherlens.api.access import PUBLIC_PATHS
from fisherlens.api.forms import FILE, Schema, fit_form, job_bodies, reading_form, rows_form
from fisherlens.api.problems import PROBLEM_TYPE, Problem
from fisherlens.api.replies import CSV, FORMATS, JSON, NPY
from fisherlens.core.options.answers import AnswerOptions

After = Annotated[
    str, Query(pattern=r"^((dataset|job)_[0-9a-f]{26})?$", description="The last page's `next`")
]
Limit = Annotated[int, Query(ge=1, le=1000, description="How many items a page holds")]

_PROBLEM = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEMS: dict[int | str, Schema] = {
    "4XX": {"description": "Refused: `detail` names the cause and the remedy", "content": _PROBLEM},
    "5XX": {"description": "Redis or the store is out of reach, or full", "content": _PROBLEM},
}
OTHER_FORMATS: dict[int | str, Schema] = {200: {"content": {CSV: {}, NPY: {}}}}

_FORM = "multipart/form-data"
_TEXT: Schema = {"type": "string"}
ID = {"name": "id", "in": "path", "required": True, "schema": _TEXT, "description": "The job's id"}
_FORMAT = {
    "name": "format",
    "in": "query",
    "schema": {"type": "string", "enum": list(FORMATS), "default": "json"},
    "description": "npy holds the numbers alone",
}
_REJECT = {
    "name": "reject",
    "in": "query",
    "schema": {"type": "number", "minimum": 0, "maximum": 1},
    "description": AnswerOptions.model_fields["reject"].description,
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": _TEXT,
    "description": "Any unique text. Repeating the request with it gives the first one's reply",
}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(properties: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _request(content: dict[str, Schema], *parameters: Schema) -> Schema:
    schemas = {media: {"schema": schema} for media, schema in content.items()}
    return {"requestBody": {"required": True, "content": schemas}, "parameters": list(parameters)}


_NUMBER = {"type": ["number", "null"]}
_ROW = _array(_NUMBER)
_ARRAYS = {
    "X": _array(_ROW),
    "y": _array({"type": ["string", "number", "boolean", "null"]}),
    "features": _array(_TEXT),
}
_TABLE = _object(_ARRAYS, "X") | {
    "examples": [{"X": [[1, 2], [2, 1], [7, 8], [8, 9]], "y": ["a", "a", "b", "b"]}]
}
_NAMED_ROW = {"type": "object", "additionalProperties": _NUMBER}
_NEW_ROWS = _object(
    {
        "X": _array({"anyOf": [_ROW, _NAMED_ROW]}),
        "features": _array(_TEXT),
        "missing_values": _array({"type": "number"}),
    },
    "X",
)
_TEST_ROWS = {"anyOf": [_object({"dataset": _TEXT}, "dataset"), _TABLE]}

DATASET_REQUEST = _request({_FORM: reading_form(), JSON: _TABLE, CSV: FILE}, _KEY)
FIT_REQUEST = _request({_FORM: fit_form()}, _KEY)
JOB_REQUEST = _request({JSON: job_bodies()}, _KEY)
SCORE_REQUEST = _request({_FORM: reading_form(), JSON: _TEST_ROWS, CSV: FILE}, _REJECT)
_ROWS = {_FORM: rows_form(), JSON: _NEW_ROWS, CSV: FILE, NPY: FILE}
ROWS_REQUEST = _request(_ROWS, ID, _FORMAT)
PREDICT_REQUEST = _request(_ROWS, ID, _FORMAT, _REJECT)


def complete_on_demand(app: FastAPI) -> None:
    generate = app.openapi

    @cache
    def complete() -> dict[str, Any]:
        document = generate()
        components = document["components"]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        components["securitySchemes"] = {
            "key": {"type": "http", "scheme": "bearer", "description": "If the service has keys"}
        }
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC_PATHS else [{"key": []}]
        return document

    app.openapi = complete  # type: ignore[method-assign]
