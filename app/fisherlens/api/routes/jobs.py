"""List, watch, cancel and delete jobs."""

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.following.waiting import Prefer, job_reply, wait_for_end, wanted_wait
from fisherlens.api.replies import shape_reply
from fisherlens.api.service import JobId, Who
from fisherlens.jobs import deleting, ending
from fisherlens.jobs.replies import Job, Page
from fisherlens.jobs.views import view_ended, view_job, view_jobs

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("", response_model=Page[Job])
def list_jobs(who: Who, after: spec.After = "", limit: spec.Limit = 50) -> Response:
    return shape_reply(view_jobs(who.backend, who.owner, after, limit))


@router.get("/{id}", response_model=Job)
async def get_job(request: Request, who: Who, id: JobId, prefer: Prefer = None) -> Response:
    job = await run_sync(lambda: view_job(who.backend, who.job(id)))
    return job_reply(await wait_for_end(request, who, job, wanted_wait(prefer)))


@router.post("/{id}/cancel", response_model=Job)
def cancel_job(who: Who, id: JobId) -> Response:
    """Stops the job and keeps its points. A job that has ended stays as it is."""
    job = who.job(id)
    return job_reply(view_ended(job, ending.cancel_job(who.backend, job)))


@router.delete("/{id}", status_code=204)
async def delete_job(who: Who, id: JobId) -> None:
    """Stops the job if it has not ended. Its dataset, and jobs made from it, stay."""
    await run_sync(deleting.delete_job, who.backend, who.owner, id)
    who.service.models.forget(who.owner, id)
