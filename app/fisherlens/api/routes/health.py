"""For load balancers and monitoring."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from fisherlens.api.service import service_of
from fisherlens.api.shapes import Health, Readiness
from fisherlens.jobs.errors import Unavailable
from fisherlens.jobs.roster import live_workers

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def is_alive() -> Health:
    return Health()


@router.get("/readyz")
def is_ready(request: Request) -> Readiness:
    """503 unless Redis and the store each take a write."""
    backend = service_of(request).backend
    try:
        backend.store.probe()
    except Unavailable as fault:  # a full disk too: probes know only 503
        raise Unavailable(fault.code, fault.detail) from fault
    backend.probe_redis()
    return Readiness(workers=len(live_workers(backend.redis)))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(request: Request) -> Response:
    return Response(request.scope["metrics"].render(), media_type=CONTENT_TYPE_LATEST)
