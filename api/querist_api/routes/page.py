"""The web page: static files, which need no key."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from querist_api.static import security_headers, serve

router = APIRouter(include_in_schema=False)
FILES = StaticFiles(packages=[("querist_api", "page")])
HEADERS = {
    **security_headers("img-src 'self'", "require-trusted-types-for 'script'"),  # no string can become markup
    "Cache-Control": "no-cache",  # modules of two versions must not mix
}


@router.api_route("/", methods=["GET", "HEAD"])
async def get_page(request: Request) -> Response:
    return await get_page_file("index.html", request)


@router.get("/page/{path:path}")
async def get_page_file(path: str, request: Request) -> Response:
    return await serve(FILES, path, request, HEADERS)
