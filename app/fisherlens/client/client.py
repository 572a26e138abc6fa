"""The client's methods: one for each thing that the service does."""

import json
import logging
import math
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self

import httpx
from pydantic import BaseModel, ValidationError

from fisherlens.client.connection import Connection, prefer
from fisherlens.client.errors import JobFailed, ServiceError
from fisherlens.client.replies import FullResult, Prediction, Projection, from_npy
from fisherlens.client.uploads import plain, rows_request, table_request
from fisherlens.core.errors import InvalidInput
from fisherlens.core.result import Score
from fisherlens.jobs.ids import is_id
from fisherlens.jobs.replies import WARNINGS_HEADER, Dataset, Job, Page, Point, Progress
from fisherlens.jobs.status import Status

if TYPE_CHECKING:
    from fisherlens.core.model.model import Model
    from fisherlens.core.numerics.arrays import Floats

log = logging.getLogger("fisherlens.client")

DEFAULT_URL = "http://127.0.0.1:8000"

# A path, bytes or an open file; an array or a list of rows; a pandas or polars data frame.
type Table = Any
Format = Literal["json", "csv", "npy"]

_LONGEST_HOLD = 20.0  # seconds, well within the patience of a proxy


class Client:
    """Use it in a `with` block, or call `close`. Threads may share one.

    Args:
        url: by default FISHERLENS_URL, or the address that `fisherlens serve` takes.
        key: by default FISHERLENS_API_KEY.
        timeout: seconds of silence after which a request has failed.
        retry_seconds: for how long a request is repeated while the service is down or busy.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retry_seconds: float = 30,
    ) -> None:
        url = url or os.environ.get("FISHERLENS_URL") or DEFAULT_URL
        key = (key or os.environ.get("FISHERLENS_API_KEY", "")).strip()
        self._connection = Connection(url, key, timeout, retry_seconds)
        self._hold = min(_LONGEST_HOLD, timeout / 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def fit(self, data: Table | Dataset | list[Dataset], y: Any = None, **options: Any) -> Job:
        """`submit`, then `wait`."""
        return self.wait(self._submit(data, y, options, self._hold))

    def submit(self, data: Table | Dataset | list[Dataset], y: Any = None, **options: Any) -> Job:
        """Queues a job on a table, a stored dataset, or a list of datasets that are shards.

        `y` holds the labels, or names their column. `options` are the job's and the table's.
        """
        return self._submit(data, y, options, 0)

    def wait(self, job: Job | str, timeout: float | None = None) -> Job:
        """The job once it has succeeded. Raises JobFailed, or TimeoutError as the job goes on."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while isinstance(job, str) or not job.status.ended:
            job = self.job(job, wait=deadline - time.monotonic())
            if not job.status.ended and time.monotonic() >= deadline:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout} seconds.")
        if job.status is not Status.SUCCEEDED:
            raise JobFailed(job)
        return job

    def progress(self, job: Job | str) -> Iterator[Point]:
        """The points, from the first, until the job ends. Raises as `wait` does."""
        cursor = ""
        while True:
            page = self._get(Progress, _job_path(job, "progress"), params={"after": cursor})
            yield from page.points
            cursor = page.next
            if page.done:
                self.wait(job)
                return
            if not page.status.ended and len(page.points) < 1000:
                self.job(job, wait=0.1)  # a pause that is cut short by the job's end

    def job(self, job: Job | str, wait: float = 0) -> Job:
        """The job as it is now, or as soon as it has ended if that is within `wait` seconds."""
        return self._get(Job, _job_path(job), headers=prefer(min(wait, self._hold)))

    def jobs(self) -> Iterator[Job]:
        """Newest first."""
        return self._list(Page[Job], "/v1/jobs")

    def cancel(self, job: Job | str) -> Job:
        return _parse(Job, self._connection.send("POST", _job_path(job, "cancel")))

    def upload(self, data: Table, y: Any = None, **fields: Any) -> Dataset:
        """Stores a table for several jobs to use."""
        with table_request(data, y, fields) as request:
            return _parse(Dataset, self._connection.create("/v1/datasets", **request))

    def dataset(self, id: str) -> Dataset:
        return self._get(Dataset, _path("datasets", id))

    def datasets(self) -> Iterator[Dataset]:
        """Newest first."""
        return self._list(Page[Dataset], "/v1/datasets")

    def delete(self, thing: Job | Dataset | str) -> None:
        id = _id(thing)
        self._connection.send("DELETE", _path("datasets" if id[:7] == "dataset" else "jobs", id))

    def result(self, job: Job | str) -> FullResult:
        """As the API gives it, in lists. `model` has W and the center as arrays."""
        return self._get(FullResult, _job_path(job, "result"))

    def model(self, job: Job | str) -> Model:
        """With `W` and `center`. It transforms and predicts with no service, and can be saved."""
        from fisherlens.core.model.model import Model

        return Model.from_bytes(self.download(job, "model"))

    def projection(self, job: Job | str) -> Projection:
        """The rows that the job was fitted to."""
        return Projection.from_json(self.download(job, "projection"))

    def transform(self, job: Job | str, data: Table, **fields: Any) -> Floats:
        """(n, k), row for row. A row with gaps gives NaN."""
        return from_npy(self.apply(job, "transform", data, "npy", **fields))

    def predict(self, job: Job | str, data: Table, **fields: Any) -> Prediction:
        """`reject` is the typicality below which a row gets no label."""
        return Prediction.from_json(self.apply(job, "predict", data, "json", **fields))

    def score(self, job: Job | str, data: Table | Dataset, y: Any = None, **fields: Any) -> Score:
        """The error on labelled rows."""
        path = _job_path(job, "score")
        if isinstance(data, Dataset):
            body = {name: plain(value) for name, value in fields.items()} | {"dataset": data.id}
            return _parse(Score, self._connection.send("POST", path, json=body))
        with table_request(data, y, fields) as request:
            return _parse(Score, self._connection.send("POST", path, **request))

    def download(
        self,
        job: Job | str,
        what: Literal["W", "projection", "result", "model", "report"],
        format: Format = "json",
    ) -> bytes:
        """A file to keep. `format` is for W and the projection; the report stands alone."""
        queries = {"report": {"download": "true"}, "model": {}, "result": {}}
        query = queries.get(what, {"format": format})
        return self._connection.send("GET", _job_path(job, what), params=query).content

    def apply(
        self,
        job: Job | str,
        action: Literal["transform", "predict"],
        data: Table,
        format: Format,
        **fields: Any,
    ) -> bytes:
        """The reply of `transform` or `predict` as a file to keep. Its warnings are logged."""
        path = _job_path(job, action)
        query = {"format": format}
        with rows_request(data, fields) as request:
            reply = self._connection.send("POST", path, params=query, **request)
        for warning in json.loads(reply.headers.get(WARNINGS_HEADER, "[]")):
            log.warning("%s", warning)
        return reply.content

    def report_url(self, job: Job | str) -> str:
        return self._connection.url + _job_path(job, "report")

    def _submit(self, data: Any, y: Any, options: dict[str, Any], wait: float) -> Job:
        if isinstance(options.get("source"), Job):
            options["source"] = options["source"].id
        shards = isinstance(data, list) and data and isinstance(data[0], Dataset)
        if not (shards or isinstance(data, Dataset)):
            with table_request(data, y, options) as request:
                return _parse(Job, self._connection.create("/v1/fit", wait=wait, **request))
        if y is not None:
            raise TypeError("A stored dataset has its labels already: leave `y` out.")
        body = {name: plain(value) for name, value in options.items()}
        body["dataset"] = [shard.id for shard in data] if shards else data.id
        return _parse(Job, self._connection.create("/v1/jobs", wait=wait, json=body))

    def _get[S: BaseModel](self, shape: type[S], path: str, **request: Any) -> S:
        return _parse(shape, self._connection.send("GET", path, **request))

    def _list[S: BaseModel](self, shape: type[Page[S]], path: str) -> Iterator[S]:
        cursor: str | None = ""
        limit = 25  # most callers want only the newest
        while cursor is not None:
            page = self._get(shape, path, params={"after": cursor, "limit": limit})
            for id in page.damaged:
                log.warning("The record of %s is damaged. Restore it, or delete it.", id)
            yield from page.items
            cursor = page.next
            limit = min(4 * limit, 1000)


def _id(thing: Job | Dataset | str) -> str:
    return thing if isinstance(thing, str) else thing.id


def _path(collection: str, id: str) -> str:
    if not is_id(id):
        raise InvalidInput("invalid_id", f"{id!r} is not an id. List the {collection} to find it.")
    return f"/v1/{collection}/{id}"


def _job_path(job: Job | str, *rest: str) -> str:
    return "/".join((_path("jobs", _id(job)), *rest))


def _parse[S: BaseModel](shape: type[S], reply: httpx.Response) -> S:
    try:
        return shape.model_validate_json(reply.content)
    except ValidationError as error:
        detail = f"The reply of {reply.url.path} is not fisherlens's. Check the service's address."
        raise ServiceError("unexpected_reply", detail, reply.status_code) from error
