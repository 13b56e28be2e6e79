"""The workers' connection, and what they do together: heartbeats, sweeps and upkeep."""

from collections.abc import Sequence
from contextlib import suppress

import orjson
from redis.exceptions import ResponseError

from querist.store.connection import Scripts, connect
from querist.store.layout import DIRTY, QUEUES, REWRITE_DUE, SESSIONS, UNPREPARED, WORKERS, Keys
from querist.store.records import Stored
from querist.store.status import SessionStatus

PAGE = 1_000
LEASE_MILLISECONDS = 2_500  # of a worker on a session
NO_SESSION = Keys("")


class Fleet:
    def __init__(self, url: str) -> None:
        self.redis = connect(url)
        self.script = Scripts(self.redis)

    def status(self, session: str) -> SessionStatus | None:
        return SessionStatus.parse(session, self.script("status", Keys(session)))

    def documents(self, session: str, rows: Sequence[int]) -> dict[int, Stored]:
        """By row, in the order given; deleted documents are left out."""
        key = Keys(session).documents
        found: dict[int, Stored] = {}
        for start in range(0, len(rows), PAGE):
            page = rows[start : start + PAGE]
            stored = zip(page, self.redis.hmget(key, page), strict=True)
            found |= {row: orjson.loads(document) for row, document in stored if document}
        return found

    def fail(self, session: str, work: str, message: str) -> None:
        self.script("fail", Keys(session), work, message)

    def beat(self, queue: str, name: str, increments: dict[str, float]) -> None:
        self.script("beat", NO_SESSION, f"{queue}:{name}", orjson.dumps(increments))

    def renew(self, leases: Sequence[tuple[Keys, str]]) -> None:
        batch = self.redis.pipeline(transaction=False)
        for keys, token in leases:
            self.script("hold", keys, token, LEASE_MILLISECONDS, client=batch)
        batch.execute()

    def leave(self, queue: str, name: str) -> None:
        self.redis.zrem(WORKERS, f"{queue}:{name}")

    def neglected(self, queue: str) -> list[str]:
        """Sessions that need work of this kind, and that no message is on its way for."""
        if queue == "bulk":
            return [] if self.redis.llen(QUEUES[queue]) else self._members(UNPREPARED)
        return [session for session in self._members(DIRTY) if self.script("wake", Keys(session))]

    def sessions(self) -> list[str]:
        return self._members(SESSIONS)

    def relist(self, session: str) -> None:
        """Has the session looked at again, as when its derived state is lost."""
        self.redis.pipeline().sadd(UNPREPARED, session).sadd(DIRTY, session).execute()

    def rewrite_if_due(self) -> None:
        """Has Redis rewrite its append-only file, which drops deleted text from it."""
        due = self.redis.get(REWRITE_DUE)
        if due and int(due) > 0:
            with suppress(ResponseError):  # one is running, or the command is disabled: it stays due
                self.redis.bgrewriteaof()
                self.script("rewritten", NO_SESSION, due)

    def _members(self, key: str) -> list[str]:
        return sorted(member.decode() for member in self.redis.smembers(key))
