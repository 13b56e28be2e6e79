"""Pydantic's validation errors as sentences."""

from collections.abc import Sequence
from typing import Any

SHOWN = 3  # faults of one request


def describe(faults: Sequence[Any]) -> str:
    """Pydantic's faults in a sentence each, with the place and the value."""
    lines = []
    for fault in faults[:SHOWN]:
        place = ".".join(str(part) for part in fault["loc"] if part != "body") or "the body"
        value = fault.get("input")
        shown = "" if isinstance(value, dict | list | None) else f" (got {value!r:.100})"
        lines.append(f"{place}: {fault['msg'].removeprefix('Value error, ')}{shown}.")
    return " ".join(lines) + (f" And {len(faults) - SHOWN} more." if len(faults) > SHOWN else "")
