"""The asynchronous handle that `sessions`, `documents`, `labelling` and `grants` work through."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from querist.engine.definition import Definition
from querist.errors import Invalid, NotFound
from querist.store.connection import Scripts, connect_async
from querist.store.layout import Keys
from querist.store.records import parse_definition

T = TypeVar("T")


class Session(NamedTuple):
    id: str
    keys: Keys
    version: str  # new with every change of the definition; scripts refuse an old one
    definition: Definition


class Stale(Exception):
    """The definition changed after it was read."""


def no_session(id: str) -> NotFound:
    return NotFound(f"There is no session {id!r}. Check the id, or create it.")


def reused_key() -> Invalid:
    return Invalid("This Idempotency-Key came with another request before. Use a new key for each write.")


def no_document(id: str) -> NotFound:
    return NotFound(f"There is no document {id!r} in this session. It was deleted, or has not been added.")


class Store:
    def __init__(self, url: str) -> None:
        self.redis = connect_async(url)
        self.script = Scripts(self.redis)
        self._known: dict[str, Session] = {}

    async def session(self, id: str) -> Session:
        keys = Keys(id)
        version, definition = await self.redis.hmget(keys.session, "version", "definition")
        if version is None:
            self._known.pop(id, None)
            raise no_session(id)
        self._known[id] = Session(id, keys, version.decode(), parse_definition(definition))
        return self._known[id]

    async def within(self, id: str, action: Callable[[Session], Awaitable[T]]) -> T:
        """Runs `action` on the definition last seen, which saves a round trip, and again if that was old."""
        session = self._known.get(id) or await self.session(id)
        while True:
            try:
                return await action(session)
            except (Stale, Invalid):
                tried, session = session, await self.session(id)
                if session.version == tried.version:
                    raise

    async def run(self, name: str, keys: Keys, *arguments: Any) -> tuple[str, list[Any]]:
        """A script's outcome and its details. Raises for the outcomes that scripts share."""
        outcome, *details = await self.script(name, keys, *arguments)
        if outcome == b"stale":
            raise Stale
        if outcome == b"missing":
            raise no_document(details[0].decode())
        if outcome == b"reused":
            raise reused_key()
        return outcome.decode(), details

    async def aclose(self) -> None:
        await self.redis.aclose()
