"""From a job to a page. Jinja escapes every name and label."""

import base64
import math
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson

from fisherlens.core.methods.registry import OPTIONS
from fisherlens.core.model.decision import classify
from fisherlens.core.model.model import Model
from fisherlens.core.training.training import has_few_rows
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.outputs import Projection, labels_at, read_projection
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.replies import Job, Page
from fisherlens.report import assets, confusion
from fisherlens.report.curve import curve_of
from fisherlens.report.view import MOST_CLASSES, view_of

if TYPE_CHECKING:
    from jinja2 import Environment

_REPORT_SCRIPTS = (assets.PLOTLY, "page.js", "plots.js", "report.js")


@dataclass(frozen=True)
class Html:
    text: str
    policy: str


def home_page(jobs: Page[Job], form: dict[str, Any], *, is_first: bool) -> Html:
    """`form` is the schema of the upload's fields."""
    scripts = [assets.asset(name) for name in ("page.js", "home.js")]
    text = _render(
        "home.html", jobs=jobs, fields=form["properties"], is_first=is_first, scripts=scripts
    )
    return Html(text, assets.served_policy(plots=False))


def report_page(
    backend: Backend,
    record: StoredJob,
    job: Job,
    model: Model | None,
    enclosed: dict[str, bytes] | None = None,
) -> Html:
    """With `enclosed` it is a page to save, which holds those files and asks for nothing."""
    saved = enclosed is not None
    files = {name: base64.b64encode(data).decode() for name, data in (enclosed or {}).items()}
    facts = _findings(backend, record, model) if model else {}
    data = {
        "job": job.model_dump(mode="json", exclude={"warnings"}),
        "live": not (saved or job.status.ended),
        "points": curve_of(backend, record) if job.status.ended or saved else [],
        "view": facts.get("view"),
    }
    scripts = [assets.asset(name) for name in _REPORT_SCRIPTS]
    policy = assets.saved_policy(scripts) if saved else assets.served_policy(plots=True)
    context: dict[str, Any] = {
        "job": job,
        "label": record.label,
        "model": model,
        "saved": saved,
        "policy": policy,
    }
    context |= {"data": data, "scripts": scripts, "files": files}
    return Html(_render("report.html", **context, **facts), policy)


def _findings(backend: Backend, record: StoredJob, model: Model) -> dict[str, Any]:
    rows = read_projection(backend.store, record)
    predicted = record.source is not None and None in rows.labels
    n_rows = round(model.counts.sum()) if record.shards else len(rows.Y)
    return {
        "result": model.result,
        "view": view_of(model, _with_predictions(model, rows) if predicted else rows),
        "predicted": predicted,
        "n_rows": n_rows,
        "flatters": record.source is None
        and has_few_rows(n_rows, max(len(model.features), len(model.W))),
    }


def _with_predictions(model: Model, rows: Projection) -> Projection:
    """A new scene has few labels or none, and one grey cloud would tell nothing."""
    guesses = labels_at(model.classes, classify(model.gaussians, rows.Y))
    labels = [label or guess for label, guess in zip(rows.labels, guesses, strict=True)]
    return replace(rows, labels=labels)


def _render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # not at the service's start

    environment = Environment(
        loader=PackageLoader("fisherlens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_function"] = lambda value, **_: orjson.dumps(value).decode()
    environment.filters |= {"percent": _percent, "number": _number, "grouped": "{:,}".format}
    environment.globals |= {
        "asset": assets.asset,
        "methods": OPTIONS,
        "most_classes": MOST_CLASSES,
        "shaded_cells": confusion.shaded_cells,
        "is_weighted": confusion.is_weighted,
        "commonest_mistakes": confusion.commonest_mistakes,
    }
    return environment


def _percent(share: float | None, digits: int = 1) -> str:
    """A small share gets the digits that keep it from reading as none."""
    if share is None:
        return "n/a"
    if digits and 0 < share < 0.005:
        digits = min(-math.floor(math.log10(share)) - 1, 5)
    return f"{share:.{digits}%}"


def _number(value: Any, digits: int = 4) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return str(value)
