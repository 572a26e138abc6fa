"""Request schemas, drawn from the declarations of the options."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from fisherlens.core.methods.registry import DEFAULT_METHOD, OPTIONS
from fisherlens.core.options.answers import AnswerOptions
from fisherlens.core.options.base import Options
from fisherlens.jobs.fields import DatasetField, JobFields
from fisherlens.tables.options import ReadOptions

type Schema = dict[str, Any]

FILE: Schema = {"type": "string", "format": "binary"}

_TABLE = (
    "The table: delimited text, a workbook, Parquet, JSON records, ARFF, LIBSVM, SPSS, Stata, "
    "or npz or MATLAB with `X` and `y`; as it is, or in gzip or zip."
)
_LABELS = "A second table that gives each sample's id and its class."


def reading_form(*without: str) -> Schema:
    fields = {name: _field([each]) for name, each in _properties(ReadOptions).items()}
    fields = {"file": FILE | {"description": _TABLE}, **fields}
    fields["labels"] = FILE | {"description": _LABELS}
    kept = {name: field for name, field in fields.items() if name not in without}
    return {"type": "object", "properties": kept, "required": ["file"]}


def rows_form() -> Schema:
    """For new rows, whose features the job decides and which need no labels."""
    return reading_form(
        "label",
        "labels",
        "features",
        "categorical",
        "ignore",
        "weight",
        "group",
        "missing",
        "measured_values",
    )


def answer_fields() -> dict[str, Schema]:
    """For predict and score."""
    return {name: _field([each]) for name, each in _properties(AnswerOptions).items()}


def fit_form() -> Schema:
    """One form for all methods. The fields that people most often set come first."""
    form = reading_form()
    reading = form["properties"]
    first = {"file": reading["file"], "method": _method_field(), "label": reading["label"]}
    shared = {name: _field([each]) for name, each in _properties(JobFields).items()}
    del shared["method"]
    return form | {"properties": first | _option_fields() | shared | reading}


def job_bodies() -> Schema:
    bodies = [_job_body(method, options) for method, options in OPTIONS.items()]
    return {"oneOf": bodies, "examples": [{"dataset": "dataset_...", "method": DEFAULT_METHOD}]}


def _job_body(method: str, options: type[Options]) -> Schema:
    properties = _properties(DatasetField) | _properties(JobFields) | _properties(options)
    required = ["dataset"] if method == DEFAULT_METHOD else ["dataset", "method"]
    if options.needs_source:
        required.append("source")
    else:
        del properties["source"]
    return {
        "title": method,
        "description": options.__doc__,
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _method_field() -> Schema:
    lines = [f"- `{method}`: {options.__doc__}" for method, options in OPTIONS.items()]
    choices = {"type": "string", "enum": list(OPTIONS), "default": DEFAULT_METHOD}
    return choices | {"description": "\n".join(lines)}


def _option_fields() -> dict[str, Schema]:
    declared: dict[str, dict[str, Schema]] = defaultdict(dict)
    for method, options in OPTIONS.items():
        for name, schema in _properties(options).items():
            declared[name][method] = schema
    del declared["method"]
    return {
        name: _field(list(by_method.values())) | {"description": _description(by_method)}
        for name, by_method in declared.items()
    }


def _description(by_method: dict[str, Schema]) -> str:
    """What the option means for each method that takes it, saying nothing twice."""
    defaults: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method, schema in by_method.items():
        default = "" if schema.get("default") is None else f" (default `{schema['default']}`)"
        defaults[schema["description"]][default].append(method)
    return "\n\n".join(
        f"{text} For {'; '.join(', '.join(users) + default for default, users in groups.items())}."
        for text, groups in defaults.items()
    )


def _field(schemas: list[Schema]) -> Schema:
    """A form's field that starts blank, with a list of choices if there are only so many."""
    branches = [
        branch
        for schema in schemas
        for branch in schema.get("anyOf", [schema])
        if branch.get("type") != "null"
    ]
    # Without an example of its own, Swagger UI would fill in "string" or the first choice.
    field = {"type": "string", "description": schemas[0].get("description", ""), "example": ""}
    choices = [_choices(branch) for branch in branches]
    if all(choices):
        field["enum"] = list(dict.fromkeys(choice for each in choices for choice in each))
    return field


def _choices(schema: Schema) -> list[str]:
    if schema.get("type") == "boolean":
        return ["true", "false"]
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _properties(model: type[BaseModel]) -> dict[str, Schema]:
    return dict(model.model_json_schema()["properties"])
