"""What one API process holds, and the part of it that one request may use."""

from dataclasses import dataclass
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Path, Request

from fisherlens.api.model_cache import ModelCache
from fisherlens.api.news import News
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.records import StoredDataset, StoredJob
from fisherlens.processes import count_cores
from fisherlens.settings import Settings
from fisherlens.tables.options import Limits


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.backend = Backend(settings)
        self.backend.prepare()
        self.models = ModelCache(self.backend.store)
        self.limits = Limits(settings.max_upload_bytes, settings.max_columns, settings.max_classes)
        self.news = News(self.backend)
        # Large bodies take turns, which bounds memory and leaves threads free for polling.
        self.heavy_work = CapacityLimiter(max(2, count_cores()))


@dataclass(frozen=True, slots=True)
class Caller:
    service: Service
    owner: str

    @property
    def backend(self) -> Backend:
        return self.service.backend

    def job(self, id: str) -> StoredJob:
        return self.backend.store.get(StoredJob, self.owner, id)

    def dataset(self, id: str) -> StoredDataset:
        return self.backend.store.get(StoredDataset, self.owner, id)


def service_of(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


def caller_of(request: Request) -> Caller:
    return Caller(service_of(request), request.scope["owner"])


async def _caller(request: Request) -> Caller:  # async, or FastAPI would run it in a thread
    return caller_of(request)


Who = Annotated[Caller, Depends(_caller)]
JobId = Annotated[str, Path(description="The job's id")]
