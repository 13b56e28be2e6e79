"""What can go wrong, in the user's terms. Each message names the value and the way out."""


class QueristError(Exception):
    """Base of every error that is safe to show to a user."""


class Malformed(QueristError):
    """A request that cannot be parsed at all."""


class Invalid(QueristError, ValueError):
    """A value that Querist does not accept."""


class Unauthorized(QueristError):
    """A key or token that is missing or unknown."""


class Forbidden(QueristError):
    """A key that may not do this."""


class NotFound(QueristError):
    """No such session, document, key or version."""


class Conflict(QueristError):
    """A request that does not fit what is stored."""


class NoModel(Conflict):
    """A call that needs a model, in a session that has none yet."""

    def __init__(self, message: str = "") -> None:
        way_out = "Label a document, and give `wait` a few seconds if the session is not ready."
        super().__init__(message or f"There is no model yet. {way_out}")


class TooLarge(QueristError):
    """A body or file over a stated size."""


class Unsupported(QueristError):
    """A file type that Querist does not read."""


class TooMany(QueristError):
    """More requests than a stated limit allows."""


class Unavailable(QueristError):
    """A part of the service is away; trying again may help."""


class Refitting(Unavailable):
    """A model file was asked for while the features still hold terms of deleted documents."""

    def __init__(self, message: str = "") -> None:
        cause = "The features are being fitted again, so that the model holds nothing of deleted documents."
        super().__init__(message or f"{cause} Try again when the session is ready.")


class Full(QueristError):
    """Redis has no memory or disk left."""
