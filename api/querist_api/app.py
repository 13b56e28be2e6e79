"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from querist.schemas.uploads import Upload
from querist.store import batches
from querist.store.connection import RedisError
from querist_api import errors
from querist_api.exposition import flush
from querist_api.middleware import Middleware
from querist_api.routes import (
    archives,
    docs,
    documents,
    duplicates,
    endpoints,
    groups,
    health,
    keys,
    label_studio,
    labelling,
    labels,
    models,
    page,
    predictions,
    previews,
    prisma,
    quality,
    sessions,
    table,
    uploads,
)
from querist_api.services import Services

ROUTES = (
    labelling,
    groups,
    predictions,
    sessions,
    uploads,
    documents,
    duplicates,
    labels,
    quality,
    prisma,
    table,
    models,
    archives,
    label_studio,
    endpoints,
    keys,
    health,
    previews,
    docs,
    page,
)  # busiest first
FLUSH_SECONDS = 1


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the body of an upload, which is read by hand because it may also be a file."""
        schema = super().openapi()
        upload = Upload.model_json_schema(ref_template="#/components/schemas/{model}")
        known = schema["components"]["schemas"]
        schema["components"]["schemas"] = upload.pop("$defs") | {"Upload": upload} | known
        return schema


def create_app(services: Services) -> FastAPI:
    async def keep_up() -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await flush(services)
            with suppress(RedisError):
                await batches.finish_abandoned(services.store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(services.notifications.listen()), asyncio.create_task(keep_up())]
        yield
        for task in tasks:
            task.cancel()
        await flush(services)
        await services.tasks.aclose()
        await services.store.aclose()

    app = Api(
        title="Querist",
        summary="Active learning for text.",
        version=version("querist"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # the metrics are Prometheus's
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(Middleware, services=services)
    errors.install(app)
    for module in ROUTES:
        app.include_router(module.router)
    return app
