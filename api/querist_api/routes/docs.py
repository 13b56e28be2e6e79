"""Swagger UI at /docs, from our own files: no outside script may run where the page keeps its key."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from querist_api.static import security_headers, serve

router = APIRouter(include_in_schema=False)
FILES = StaticFiles(packages=[("querist_api", "docs"), ("fastapi_offline", "static")])
HEADERS = security_headers("img-src 'self' data:")  # Swagger UI's style sheet holds its icons


@router.get("/docs")
async def get_docs(request: Request) -> Response:
    return await get_docs_file("index.html", request)


@router.get("/docs/{name}")
async def get_docs_file(name: str, request: Request) -> Response:
    return await serve(FILES, name, request, HEADERS)
