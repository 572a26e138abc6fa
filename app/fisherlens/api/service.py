"""What one API process holds, and the part of it that one request may use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from fisherlens.api.following.news import News
from fisherlens.api.model_cache import ModelCache
from fisherlens.api.turns import Turns, claim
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
        self.limits = Limits(
            settings.max_upload_bytes, settings.max_columns, settings.max_classes, claim
        )
        self.news = News(self.backend)
        self.turns = Turns(max(2, count_cores()), settings.max_upload_bytes)


@dataclass(frozen=True, slots=True)
class Caller:
    service: Service
    owner: str

    @property
    def backend(self) -> Backend:
        return self.service.backend

    async def work[T](self, function: Callable[[], T], size: int = 0) -> T:
        """Run it off the event loop, and in a turn if it takes or claims much memory."""
        return await self.service.turns.run(self.owner, function, size)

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
