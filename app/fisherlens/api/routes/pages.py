"""The pages for people, and the files that they load."""

from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from fisherlens.api import spec
from fisherlens.api.forms import fit_form
from fisherlens.api.routes.results import w_columns
from fisherlens.api.service import JobId, Who
from fisherlens.core.model.model import Model
from fisherlens.jobs.status import Status
from fisherlens.jobs.views import view_job, view_jobs
from fisherlens.report import assets
from fisherlens.report.pages import Html, home_page, report_page
from fisherlens.tables.writing import csv_pieces

router = APIRouter(default_response_class=HTMLResponse)

_JOBS_LISTED = 20
_MOST_ENCLOSED = 200_000  # numbers

Download = Annotated[bool, Query(description="As one file that opens with no service or network")]


@router.get("/", include_in_schema=False)
def get_home(who: Who, after: spec.After = "") -> Response:
    jobs = view_jobs(who.backend, who.owner, after, _JOBS_LISTED)
    return _page_reply(home_page(jobs, fit_form(), is_first=not after))


@router.get("/v1/jobs/{id}/report", tags=["results"])
async def get_report(who: Who, id: JobId, download: Download = False) -> Response:
    """A page with plots, to open in a browser. While the job runs, its curve moves."""
    record = await run_sync(who.job, id)
    job = await run_sync(view_job, who.backend, record)
    succeeded = job.status is Status.SUCCEEDED
    model = await who.service.models.get(who.owner, id) if succeeded else None
    if not download:
        return _page_reply(await run_sync(report_page, who.backend, record, job, model))
    page = await run_sync(lambda: report_page(who.backend, record, job, model, _enclosed(model)))
    reply = _page_reply(page)
    reply.headers["Content-Disposition"] = f'attachment; filename="report-{record.id}.html"'
    return reply


@router.get("/assets/{name}", include_in_schema=False)
def get_asset(name: str, v: str = "") -> Response:
    """`v` only tells a browser's cache that the file has changed."""
    if name not in assets.NAMES:
        raise HTTPException(404)
    asset = assets.asset(name)
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(asset.content, headers=headers, media_type=asset.media_type)


def _enclosed(model: Model | None) -> dict[str, bytes]:
    """The files that a saved report holds, so long as it stays small enough to mail."""
    if model is None or model.W.size > _MOST_ENCLOSED:
        return {}
    return {"W.csv": b"".join(csv_pieces(w_columns(model)))}


def _page_reply(page: Html) -> Response:
    headers = {"Content-Security-Policy": page.policy, "Cache-Control": "no-store"}
    return HTMLResponse(page.text, headers=headers)
