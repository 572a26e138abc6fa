"""Upload, list and delete datasets."""

from fastapi import APIRouter, Request, Response

from fisherlens.api import spec
from fisherlens.api.bodies import Body, receive
from fisherlens.api.replies import shape_reply
from fisherlens.api.service import Caller, Who
from fisherlens.api.uploads import Upload
from fisherlens.jobs import deleting
from fisherlens.jobs.datasets import save_dataset
from fisherlens.jobs.idempotency import Key, claim_token, made_earlier
from fisherlens.jobs.records import StoredDataset
from fisherlens.jobs.replies import Dataset, Page
from fisherlens.jobs.views import view_dataset, view_datasets

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


@router.post("", status_code=201, response_model=Dataset, openapi_extra=spec.DATASET_REQUEST)
async def upload_dataset(request: Request, who: Who) -> Response:
    """Store a table for several jobs to use. The reply tells how it was read."""
    async with receive(request) as body:
        record = await body.work(who.service, lambda: _upload(who, body, body.key(request)))
    return shape_reply(view_dataset(record), 201, {"Location": f"/v1/datasets/{record.id}"})


@router.get("", response_model=Page[Dataset])
def list_datasets(who: Who, after: spec.After = "", limit: spec.Limit = 50) -> Response:
    return shape_reply(view_datasets(who.backend.store, who.owner, after, limit))


@router.get("/{id}", response_model=Dataset)
def get_dataset(who: Who, id: str) -> Response:
    return shape_reply(view_dataset(who.dataset(id)))


@router.delete("/{id}", status_code=204)
def delete_dataset(who: Who, id: str) -> None:
    """Refused with 409 while an unfinished job needs it. Finished jobs stay whole."""
    deleting.delete_dataset(who.backend.store, who.owner, id)


def _upload(who: Caller, body: Body, key: Key | None) -> StoredDataset:
    store = who.backend.store
    if earlier := made_earlier(store, StoredDataset, who.owner, key):
        return earlier
    table, description = Upload.of(body).refuse_others().read(who.service.limits)
    token = claim_token(store, who.owner, key)
    return save_dataset(store, who.owner, token, key, table, description)
