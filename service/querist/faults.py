"""Pydantic's validation errors in plain sentences. Every message about a refused value is worded here."""

import re
from collections.abc import Sequence
from typing import Any

SHOWN = 3  # faults of one request
REQUEST_PARTS = ("body", "query", "path", "header")
# Pydantic adds the type that it tried to the place of a fault in a union.
TYPE_TAG = re.compile(r"(constrained-\w+|str|int|float|bool|.*\[.*\])")
# By Pydantic's type of error, or else by its first word. The fields come from the error's context.
RULES = {
    "missing": "must be given",
    "extra_forbidden": "is not a known field",
    "string_too_short": "must have at least {min_length:,} characters",
    "string_too_long": "can have at most {max_length:,} characters",
    "string_pattern_mismatch": "has characters that are not allowed",
    "string_unicode": "must be valid Unicode text",
    "too_short": "must have at least {min_length:,} items",
    "too_long": "can have at most {max_length:,} items",
    "greater_than": "must be more than {gt:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than": "must be less than {lt:,}",
    "less_than_equal": "must be at most {le:,}",
    "literal_error": "must be {expected}",
    "timezone_aware": "must have a time zone",
    "string": "must be text",
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a finite number",
    "bool": "must be true or false",
    "list": "must be a list",
    "dict": "must be an object with fields",
    "model": "must be an object with fields",
    "datetime": "must be a date and time, such as 2026-03-01T14:00:00Z",
    "url": "must be an address that begins with http:// or https://",
}
PATTERNS = {
    r"^[A-Za-z0-9_-]{1,64}$": "must be 1 to 64 of the letters A to Z, digits, hyphens and underscores"
}


def reason(fault: Any, subject: str = "it") -> str:
    """What is wrong, as a clause that does not quote the value: "it cannot be empty"."""
    kind, context = fault["type"], fault.get("ctx", {})
    if kind == "value_error":  # our own validators word theirs
        return str(fault["msg"]).removeprefix("Value error, ")
    if kind in ("string_too_short", "too_short") and context["min_length"] == 1:
        return f"{subject} cannot be empty"
    rule = PATTERNS.get(context.get("pattern")) or RULES.get(kind) or RULES.get(kind.partition("_")[0])
    return f"{subject} {rule.format(**context) if rule else 'is not valid: ' + fault['msg'].lower()}"


def describe(faults: Sequence[Any]) -> str:
    """The first faults, one for each place, with the refused values."""
    by_place: dict[tuple[str | int, ...], Any] = {}
    for fault in faults:
        place = fault["loc"][1:] if fault["loc"] and fault["loc"][0] in REQUEST_PARTS else fault["loc"]
        by_place.setdefault(tuple(part for part in place if not TYPE_TAG.fullmatch(str(part))), fault)
    told = " ".join(_sentences(*each) for each in list(by_place.items())[:SHOWN])
    return told + (f" And {len(by_place) - SHOWN} more." if len(by_place) > SHOWN else "")


def _sentences(place: tuple[str | int, ...], fault: Any) -> str:
    """The exact place is for programmers. It has a sentence of its own, which the page leaves out."""
    field = next((part for part in reversed(place) if isinstance(part, str)), "request")[:100]
    words = field.replace("_", " ")
    subject = f"each of the {words}" if place and isinstance(place[-1], int) else f"the {words}"
    if fault["type"] == "extra_forbidden":
        subject = repr(field)
    clause, value = reason(fault, subject), fault.get("input")
    if not isinstance(value, dict | list | None) and str(value).strip():
        clause += f" (got {value!r:.100})"
    path = ".".join(map(str, place))[:200]
    where = f" See `{path}`." if path and path not in clause.split() and repr(path) not in clause else ""
    return f"{clause[0].upper()}{clause[1:]}.{where}"
