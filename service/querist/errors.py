"""What can go wrong, in the user's terms. Each message names the value and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager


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


class NotInstalled(QueristError, ImportError):
    """A package that the light install (deploy/lite) leaves out."""


FULL_INSTALL = "`pip install .` in Querist's source folder, in place of querist-lite"
MODEL_INSTALL = "`pip install './deploy/lite[model]'` in Querist's source folder"


@contextmanager
def needs(install: str) -> Iterator[None]:
    """A block or a function whose imports the light install may lack. `install` is the command that helps."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"This needs the module {error.name!r}, which is not installed. Run {install}."
        raise NotInstalled(message, name=error.name) from error


class Full(QueristError):
    """Redis has no memory or disk left."""
