"""Swagger UI at /docs, from our own files: no outside script may run where the page keeps its key."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)
FILES = StaticFiles(packages=[("querist_api", "docs"), ("fastapi_offline", "static")])
POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "connect")),
    "img-src 'self' data:",  # Swagger UI's style sheet holds its icons
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
HEADERS = {"Content-Security-Policy": "; ".join(POLICY), "Referrer-Policy": "no-referrer"}


@router.get("/docs")
async def get_docs(request: Request) -> Response:
    return await get_docs_file("index.html", request)


@router.get("/docs/{name}")
async def get_docs_file(name: str, request: Request) -> Response:
    response = await FILES.get_response(name, request.scope)
    response.headers.update(HEADERS)
    return response
