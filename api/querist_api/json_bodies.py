"""Parses JSON bodies, after refusing those whose parsing alone would stall other callers."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute

from querist import limits
from querist.errors import TooLarge

SMALL_BYTES = 2**16  # a body that is parsed at once: whatever it holds takes a few milliseconds
PIECE_BYTES = 2**18  # counted at a time, between which other threads run
MOST_CONTAINERS = 3 * limits.LABELS_PER_REQUEST  # each label has an object, and perhaps a list
MOST_FIELDS = 6 * limits.LABELS_PER_REQUEST
MOST_VALUES = 4_000_000  # as many numbers of eight characters as a body can hold
FIELDS_PER_OBJECT = 2 * limits.CLASSES  # each unknown one costs a validation error


def _outside_strings(body: bytes) -> Iterator[bytes]:
    unescaped, inside = body.replace(b"\\\\", b"").replace(b'\\"', b""), 0
    for start in range(0, len(unescaped), PIECE_BYTES):
        parts = unescaped[start : start + PIECE_BYTES].split(b'"')
        yield b"".join(parts[inside::2])
        inside ^= (len(parts) - 1) % 2


def parse_large(body: bytes) -> Any:
    containers = fields = values = 0
    for piece in _outside_strings(body):
        containers += piece.count(b"{") + piece.count(b"[")
        fields += piece.count(b":")
        values += piece.count(b",")
        if containers > MOST_CONTAINERS or fields > MOST_FIELDS or values > MOST_VALUES:
            raise TooLarge("The body has more values than one request may. Send it in parts.")
    level = [parsed := orjson.loads(body)]
    while level and fields > FIELDS_PER_OBJECT:
        if any(isinstance(each, dict) and len(each) > FIELDS_PER_OBJECT for each in level):
            raise TooLarge(f"An object in the body has more than {FIELDS_PER_OBJECT:,} fields.")
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    return parsed


class JsonRequest(Request):
    async def json(self) -> Any:
        """orjson is quicker than the standard parser, and refuses NaN, broken Unicode and endless nesting."""
        body = await self.body()
        return orjson.loads(body) if len(body) <= SMALL_BYTES else await asyncio.to_thread(parse_large, body)


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(JsonRequest(request.scope, request.receive))

        return handle_json
