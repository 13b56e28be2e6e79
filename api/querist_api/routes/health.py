"""Liveness, readiness and metrics."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from querist.errors import Unavailable
from querist.store import monitoring
from querist_api.auth import Monitor, make_router
from querist_api.exposition import scrape
from querist_api.services import Services
from querist_api.streams import documented

router = make_router("", "operations")


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def healthz() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
async def readyz(request: Request) -> Health:
    """Redis answers and has room, and both kinds of worker are alive."""
    services: Services = request.app.state.services
    if services.draining:
        raise Unavailable("This replica is shutting down.")
    used, limit = await monitoring.memory(services.store)
    if 0 < limit <= used:
        raise Unavailable("Redis is out of memory. Raise `maxmemory` or delete a session.")
    if refusal := await monitoring.write_refusal(services.store):
        raise Unavailable(refusal)
    for queue, count in (await monitoring.workers(services.store)).items():
        if not count:
            raise Unavailable(f"No worker is on the {queue} queue. Start one with `querist worker`.")
    return Health()


@router.get("/metrics", response_class=Response, responses=documented("text/plain"))
async def metrics(caller: Monitor) -> Response:
    return Response(await scrape(caller.services, caller.permissions), media_type=CONTENT_TYPE_PLAIN_0_0_4)
