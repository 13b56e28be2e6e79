"""What can go wrong, in the user's terms. Each message names the value and the way out."""


class QueristError(Exception):
    """Base of every error that is safe to show to a user."""

    status = 500


class Invalid(QueristError, ValueError):
    status = 422


class Unauthorized(QueristError):
    status = 401


class Forbidden(QueristError):
    status = 403


class NotFound(QueristError):
    status = 404


class Conflict(QueristError):
    status = 409


class TooLarge(QueristError):
    status = 413


class Unsupported(QueristError):
    """A file type that Querist does not read."""

    status = 415


class TooMany(QueristError):
    status = 429


class Unavailable(QueristError):
    status = 503


class Full(QueristError):
    status = 507


def from_status(status: int, message: str) -> QueristError:
    """The error that an HTTP status stands for."""
    error = next((kind for kind in QueristError.__subclasses__() if kind.status == status), QueristError)(
        message
    )
    error.status = status
    return error
