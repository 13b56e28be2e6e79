"""A worker's hold on one session: its lease, its inbox, and the writes that the lease fences."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from querist.engine.definition import Definition
from querist.engine.round import Ranking
from querist.store.connection import RedisError, flat
from querist.store.fleet import LEASE_MILLISECONDS, Fleet
from querist.store.layout import REPLIES, Keys
from querist.store.records import Entry, parse_definition

LARGE_REPLY = 2**20  # bytes; Redis drops a subscriber that falls too far behind


class Lost(Exception):
    """The lease has ended: another worker has the session, or it was deleted."""


@dataclass(frozen=True)
class News:
    now: int  # milliseconds, on Redis's clock
    version: str
    tick: int
    ranked_tick: int
    ranked_seq: int
    rows: int
    epoch: str | None
    features: str | None
    provisional: bool
    blocks: int
    seq: int
    entries: list[bytes]  # the first of those that are new to the worker
    pending: dict[int, str]
    demand: int


class Ownership:
    def __init__(self, fleet: Fleet, session: str) -> None:
        self.fleet, self.session, self.keys = fleet, session, Keys(session)
        self._token = f"{socket.gethostname()}.{os.getpid()}.{secrets.token_hex(8)}"  # the fence
        self._inbox = fleet.redis.pubsub(ignore_subscribe_messages=True)

    def acquire(self) -> bool:
        self.fleet.script("hold", self.keys, self._token, 0)  # from before an outage
        if not self.fleet.script("adopt", self.keys, self._token, LEASE_MILLISECONDS):
            return False
        self._inbox.subscribe(self.keys.inbox)
        self._inbox.get_message(timeout=1)  # the confirmation: from here on nothing is missed
        return True

    @property
    def lease(self) -> tuple[Keys, str]:
        return self.keys, self._token

    def release(self) -> None:
        self._inbox.close()
        with suppress(RedisError):
            self.fleet.script("hold", self.keys, self._token, 0)

    def receive(self, timeout: float) -> list[bytes]:
        """Waits for a message, then takes all there are: questions, and empty ones that are wake-ups."""
        messages: list[bytes] = []
        while message := self._inbox.get_message(timeout=0 if messages else timeout):
            messages.append(message["data"])
        return messages

    def reply(self, call: str, to: str, status: int, body: bytes) -> None:
        if len(body) > LARGE_REPLY:
            self.fleet.redis.set(REPLIES + call, body, ex=60)
            status, body = 303, b""
        self.fleet.redis.publish(to, b"%s %d %s" % (call.encode(), status, body))

    def news(self, seq: int) -> News:
        reply = self.fleet.script("news", self.keys, self._token, seq)
        if not reply:
            raise Lost
        now, (version, tick, rows), (epoch, features, provisional, blocks), length, *rest = reply
        entries, pending, demand, (ranked_tick, ranked_seq) = rest
        return News(
            now=now,
            version=version.decode(),
            tick=int(tick or 0),
            ranked_tick=int(ranked_tick or 0),
            ranked_seq=int(ranked_seq or 0),
            rows=int(rows or 0),
            epoch=epoch and epoch.decode(),
            features=features and features.decode(),
            provisional=provisional == b"1",
            blocks=int(blocks or 0),
            seq=length,
            entries=entries,
            pending={row: reason.decode() for row, reason in pending},
            demand=int(demand or 0),
        )

    def log(self, start: int, stop: int) -> Iterator[Entry]:
        for first in range(start, stop, 10_000):
            yield from map(
                Entry.parse, self.fleet.redis.lrange(self.keys.log, first, min(first + 10_000, stop) - 1)
            )

    def definition(self) -> tuple[str, Definition]:
        version, stored = self.fleet.redis.hmget(self.keys.session, "version", "definition")
        if version is None:
            raise Lost
        return version.decode(), parse_definition(stored)

    def memory(self, basis: str) -> dict[str, Any]:
        """The policy's memory, if the last ranking had the same basis."""
        stored_basis, memory = self.fleet.redis.hmget(self.keys.ranking, "basis", "memory")
        return dict(orjson.loads(memory)) if stored_basis == basis.encode() else {}

    def publish(
        self, tick: int, increments: dict[str, float], ranking: Ranking | None = None, **fields: Any
    ) -> None:
        """Without a ranking, only says that there was nothing to rank yet."""
        if ranking:
            fields |= {
                "rows": ranking.rows.astype("<i4").tobytes(),
                "reasons": orjson.dumps(ranking.reasons),
                "proba": ranking.proba.astype("<f4").tobytes(),
            }
        if not self.fleet.script(
            "publish", self.keys, self._token, tick, orjson.dumps(increments), *flat(fields)
        ):
            raise Lost

    def curve(self) -> dict[int, Any]:
        stored = self.fleet.redis.hgetall(self.keys.quality)
        return {int(seq): orjson.loads(point) for seq, point in stored.items() if seq != b"latest"}

    def keep_quality(self, version: str, field: int | str, figures: bytes) -> None:
        self.fleet.script("keep", self.keys, version, self.keys.quality, field, figures)
