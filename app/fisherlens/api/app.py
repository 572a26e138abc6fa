"""The application factory."""

from importlib.metadata import version

from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from redis import RedisError
from starlette.exceptions import HTTPException

from fisherlens.api import spec
from fisherlens.api.access import DOCS_ASSETS
from fisherlens.api.gate import Gate
from fisherlens.api.problems import problem_response
from fisherlens.api.queries import check_query
from fisherlens.api.routes import (
    datasets,
    health,
    inference,
    jobs,
    new_rows,
    pages,
    progress,
    results,
    scores,
    submissions,
)
from fisherlens.api.service import Service
from fisherlens.core.errors import FisherlensError
from fisherlens.core.methods.registry import import_methods
from fisherlens.settings import Settings

_ROUTERS = (
    submissions.router,
    jobs.router,
    progress.router,
    results.router,
    pages.router,
    new_rows.router,
    scores.router,
    datasets.router,
    inference.router,
    inference.direct_router,
    health.router,
)
_DIRECT_ROUTERS = (new_rows.router, inference.direct_router)

_DESCRIPTION = """
Finds the few linear combinations of a table's features that keep its classes apart.

To begin, open **POST /v1/fit**, pick a CSV file and press Execute.
"""


def create_app(settings: Settings) -> Gate:
    service = Service(settings)
    app = FastAPIOffline(
        title="fisherlens",
        version=version("fisherlens"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _: service.news.running(),
    )
    for router in _ROUTERS:
        app.include_router(router, responses=spec.PROBLEMS, dependencies=[Depends(check_query)])
    for kind in (FisherlensError, RedisError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _handle_error)
    import_methods()
    spec.complete_on_demand(app)
    routes = (route for router in _DIRECT_ROUTERS for route in router.routes)
    return Gate(app, service, [route for route in routes if isinstance(route, APIRoute)])


async def _handle_error(request: Request, error: Exception) -> Response:
    return problem_response(request.scope["path"], error)
