"""A task's arguments and outcome as bytes, in Kombu's JSON, which also carries bytes and times."""

from typing import Any

from kombu.utils import json

from querist import errors
from querist.errors import QueristError
from querist.runtime.celery_app import NotWarm

ERRORS: dict[str, type[QueristError]] = vars(errors) | {NotWarm.__name__: NotWarm}


def pack_arguments(arguments: dict[str, Any]) -> bytes:
    return str(json.dumps(arguments)).encode()


def unpack_arguments(message: bytes) -> dict[str, Any]:
    return dict(json.loads(message))


def pack_result(result: Any) -> bytes:
    return pack_arguments({"result": result})


def pack_error(error: QueristError) -> bytes:
    kind = next(each.__name__ for each in type(error).__mro__ if each.__name__ in ERRORS)
    return pack_arguments({"error": kind, "message": str(error)})


def unpack_result(message: bytes) -> Any:
    """Raises the task's error, if it had one."""
    outcome = unpack_arguments(message)
    if "error" in outcome:
        raise ERRORS[outcome["error"]](outcome["message"])
    return outcome["result"]
