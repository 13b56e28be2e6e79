"""Every error leaves as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from querist.errors import QueristError
from querist.faults import describe
from querist.schemas.problems import Problem, status_of
from querist.store.connection import RedisError, explain

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": "A problem", "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status in ("4XX", "5XX")
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump_json()
    return Response(body, status, {**HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def from_error(error: QueristError | RedisError) -> Response:
    known = explain(error) if isinstance(error, RedisError) else error
    return problem(status_of(known), str(known))


def install(app: FastAPI) -> None:
    @app.exception_handler(QueristError)
    @app.exception_handler(RedisError)
    async def known(_: Request, error: QueristError | RedisError) -> Response:
        return from_error(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return problem(400, f"The body is not valid JSON: {first['ctx']['error']}, at {first['loc'][1]}.")
        return problem(422, describe(error.errors()))

    @app.exception_handler(HTTPException)
    async def other(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, QueristError):  # raised while the body was read
            return from_error(error.__cause__)
        lost = f"There is no {request.method} {request.url.path[:200]}. /docs lists the calls."
        return problem(
            error.status_code, lost if error.status_code in (404, 405) else error.detail, error.headers
        )
