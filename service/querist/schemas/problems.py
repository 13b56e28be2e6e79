"""Errors over HTTP: RFC 9457 problems, and the status of each kind of error."""

from querist import errors
from querist.errors import QueristError
from querist.schemas.base import Reply

ERRORS: dict[int, type[QueristError]] = {
    400: errors.Malformed,
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    415: errors.Unsupported,
    422: errors.Invalid,
    429: errors.TooMany,
    503: errors.Unavailable,
    502: errors.Unavailable,  # from a proxy, like 504
    504: errors.Unavailable,
    507: errors.Full,
}


class Problem(Reply):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def status_of(error: QueristError) -> int:
    return next((status for status, kind in ERRORS.items() if isinstance(error, kind)), 500)


def from_status(status: int, message: str) -> QueristError:
    return ERRORS.get(status, QueristError)(message)
