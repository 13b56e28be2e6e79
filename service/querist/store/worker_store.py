"""The workers' synchronous handle on Redis."""

from collections.abc import Iterator, Sequence

import orjson

from querist.engine.definition import Definition
from querist.store.calls import Answerer
from querist.store.connection import Scripts, connect
from querist.store.layout import SESSIONS, Keys
from querist.store.lease import Lease, LeaseLost
from querist.store.records import Entry, Stored, parse_definition
from querist.store.status import SessionStatus

PAGE = 1_000  # documents a command: more saves round trips, and holds Redis for longer
LOG_PAGE = 10_000


class WorkerStore:
    def __init__(self, url: str) -> None:
        self.redis = connect(url)
        self.script = Scripts(self.redis)
        self.calls = Answerer(self.redis, url)

    def lease(self, session: str, work: str, token: str) -> Lease:
        return Lease(self.script, Keys(session), work, token)

    def sessions(self) -> list[str]:
        return sorted(id.decode() for id in self.redis.smembers(SESSIONS))

    def status(self, session: str) -> SessionStatus | None:
        return SessionStatus.parse(session, self.script("status", Keys(session)))

    def definition(self, session: str) -> tuple[str, Definition]:
        """With its version."""
        version, stored = self.redis.hmget(Keys(session).session, "version", "definition")
        if version is None:
            raise LeaseLost
        return version.decode(), parse_definition(stored)

    def documents(self, session: str, rows: Sequence[int]) -> dict[int, Stored]:
        """By row, in the order given; deleted documents are left out."""
        key = Keys(session).documents
        found: dict[int, Stored] = {}
        for start in range(0, len(rows), PAGE):
            page = rows[start : start + PAGE]
            stored = zip(page, self.redis.hmget(key, page), strict=True)
            found |= {row: orjson.loads(document) for row, document in stored if document}
        return found

    def log(self, session: str, start: int, stop: int) -> Iterator[Entry]:
        key = Keys(session).log
        for first in range(start, stop, LOG_PAGE):
            yield from map(Entry.parse, self.redis.lrange(key, first, min(first + LOG_PAGE, stop) - 1))

    def fail(self, session: str, work: str, message: str) -> None:
        """Show the failure in the session, and pause that kind of work."""
        self.script("fail", Keys(session), work, message)
