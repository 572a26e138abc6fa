"""Submit a job, on a stored dataset or together with its table."""

from collections.abc import Callable
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from redis import RedisError

from fisherlens.api import spec
from fisherlens.api.bodies import Body, receive, receive_json
from fisherlens.api.following.waiting import Prefer, job_reply, wait_for_end, wanted_wait
from fisherlens.api.queries import with_body_fields
from fisherlens.api.service import Caller, Who
from fisherlens.api.uploads import Upload
from fisherlens.core import refusals
from fisherlens.jobs.datasets import save_dataset
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.fields import DatasetField
from fisherlens.jobs.idempotency import Key, claim_token, made_earlier
from fisherlens.jobs.outputs import job_columns
from fisherlens.jobs.records import StoredJob
from fisherlens.jobs.replies import Job
from fisherlens.jobs.submission import (
    check_order,
    find_datasets,
    submit,
    take_order,
)
from fisherlens.jobs.views import view_job, view_queued
from fisherlens.tables.formats.json_objects import parse_object

router = APIRouter(
    prefix="/v1",
    tags=["fit"],
    responses={201: {"model": Job, "description": "The job has ended already"}},
)


@router.post("/fit", status_code=202, response_model=Job, openapi_extra=spec.FIT_REQUEST)
async def upload_and_fit(request: Request, who: Who, prefer: Prefer = None) -> Response:
    """Pick a file and press Execute; every other field may stay blank.

    Then open the job's `links.report` in a browser.
    """
    async with receive(request) as body:
        job = await body.work(who.service, lambda: _accept(request, who, body, _with_table))
    return await _reply(request, who, job, prefer)


@router.post("/jobs", status_code=202, response_model=Job, openapi_extra=spec.JOB_REQUEST)
async def fit_a_stored_dataset(request: Request, who: Who, prefer: Prefer = None) -> Response:
    body = await receive_json(request)
    job = await body.work(who.service, lambda: _accept(request, who, body, _on_dataset))
    return await _reply(request, who, job, prefer)


def _accept(
    request: Request, who: Caller, body: Body, make: Callable[[Caller, Body, Key | None], StoredJob]
) -> Job:
    key = body.key(request)
    if earlier := made_earlier(who.backend.store, StoredJob, who.owner, key):
        with suppress(RedisError):
            return view_job(who.backend, earlier)
    return view_queued(earlier or make(who, body, key))


def _on_dataset(who: Caller, body: Body, key: Key | None) -> StoredJob:
    backend = who.backend
    values = with_body_fields(body.fields, parse_object(body.json or b""))
    ids = refusals.parse(DatasetField, values).dataset
    del values["dataset"]
    order = take_order(backend, who.owner, values)
    datasets = find_datasets(backend.store, order, ids)
    checked = check_order(backend, order, datasets, sharded=isinstance(ids, list))
    return submit(backend, checked, ids, claim_token(backend.store, who.owner, key), key)


def _with_table(who: Caller, body: Body, key: Key | None) -> StoredJob:
    backend = who.backend
    store = who.backend.store
    upload = Upload.of(body)
    order = take_order(backend, who.owner, upload.others)
    source = order.source
    like = job_columns(source.job, source.model) if source else None
    table, description = upload.read(who.service.limits, like)
    checked = check_order(backend, order, [description], sharded=False)
    token = claim_token(store, who.owner, key)
    dataset = save_dataset(store, who.owner, token, None, table, description)
    try:
        return submit(backend, checked, dataset.id, token, key)
    except Unavailable:
        if key is None:  # with a key, the request's repeat will use this dataset
            store.delete(dataset)
        raise


async def _reply(request: Request, who: Caller, job: Job, prefer: str | None) -> Response:
    request.scope["job_id"] = job.id  # for the log
    job = await wait_for_end(request, who, job, wanted_wait(prefer))
    return job_reply(job, 201 if job.status.ended else 202, {"Location": job.links["self"]})
