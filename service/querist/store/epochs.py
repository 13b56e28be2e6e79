"""Feature epochs in Redis: the space, blocks of rows, embeddings, and the parts of jobs that build them."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np

from querist.features.arrays import Arrays, Ids, pack, unpack
from querist.features.matrix import Features
from querist.store.connection import flat
from querist.store.fleet import Fleet
from querist.store.layout import Keys
from querist.store.status import Epoch, SessionStatus

CLAIM_MILLISECONDS = 5_000
SHARED_CACHES = 32  # other sessions whose embeddings are looked through
PIECE = 2**20  # bytes; larger writes hold up everyone else


class Superseded(Exception):
    """The epoch was replaced, or the session deleted."""


def pack_block(rows: Ids, features: Features) -> bytes:
    return pack(features.arrays() | {"rows": rows})


def read_block(fleet: Fleet, session: str, epoch: str, index: int) -> tuple[Ids, Features]:
    arrays = unpack(_read(fleet, session, epoch, f"block:{index}"))
    return arrays["rows"], Features.load(arrays)


def read_space(fleet: Fleet, session: str, epoch: str) -> Arrays:
    pieces = range(int(_read(fleet, session, epoch, "pieces")))
    return unpack(b"".join(_read(fleet, session, epoch, f"space:{index}") for index in pieces))


def _read(fleet: Fleet, session: str, epoch: str, field: str) -> bytes:
    id, value = fleet.redis.hmget(Keys(session).epoch, "id", field)
    if id != epoch.encode():
        raise Superseded
    return bytes(value)


def stage(fleet: Fleet, status: SessionStatus, provisional: bool) -> None:
    fields = {
        "id": secrets.token_hex(8),
        "features": status.definition.features,
        "rows": status.counters["fit_to"],
        "provisional": int(provisional),
    }
    seen = [epoch.id if epoch else "" for epoch in (status.epoch, status.staged)]
    fleet.script("stage", Keys(status.id), status.version, *seen, *flat(fields))


def mark_prepared(fleet: Fleet, session: str, tick: int) -> None:
    fleet.script("prepared", Keys(session), tick)


@dataclass(frozen=True)
class Part:
    """A range of a job, claimed by this worker. Finishing it tells whether to wake a round worker."""

    fleet: Fleet
    keys: Keys
    key: str
    epoch: Epoch
    job: str
    start: int
    stop: int

    @classmethod
    def claim(
        cls, fleet: Fleet, session: str, epoch: Epoch, job: str, total: int, size: int
    ) -> "Part | None":
        keys = Keys(session)
        key = keys.staging if job in ("encode", "fit") else keys.epoch
        claimed = fleet.script("claim", keys, key, epoch.id, job, total, size, CLAIM_MILLISECONDS)
        return cls(fleet, keys, key, epoch, job, *claimed) if claimed else None

    def renew(self, milliseconds: int = CLAIM_MILLISECONDS) -> None:
        self._settle("renew", milliseconds)

    def finish(self) -> bool:
        return self._settle("done")

    def finish_with_block(self, rows: Ids, features: Features) -> bool:
        return self._settle("block", pack_block(rows, features))

    def finish_with_epoch(self, space: Arrays, rows: Ids, features: Features) -> bool:
        """Stores the epoch piece by piece, then swaps it in whole."""
        packed = pack(space)
        pieces = range(0, len(packed), PIECE)
        for index, start in enumerate(pieces):
            self._settle("put", f"space:{index}", packed[start : start + PIECE])
        blocks = range(0, len(rows), 1024)
        for index, start in enumerate(blocks):
            block = slice(start, start + 1024)
            self._settle("put", f"block:{index}", pack_block(rows[block], features[block]))
        return self._settle("swap", "pieces", len(pieces), "blocks", len(blocks))

    def _settle(self, *action: Any) -> bool:
        summoned = self.fleet.script(
            "settle", self.keys, self.key, self.epoch.id, self.job, self.start, *action
        )
        if summoned is None:
            raise Superseded
        return bool(summoned)


def known_embeddings(
    fleet: Fleet, session: str, encoder: str, fields: list[str]
) -> tuple[dict[str, Any], set[str]]:
    """Those that any session has, by field, and the fields that this session lacks."""
    found = _embeddings(fleet, [session], encoder, fields)
    lacking = set(fields) - set(found)
    if lacking:
        found |= _embeddings(fleet, _largest_caches(fleet, session), encoder, list(lacking))
    return found, lacking


def _largest_caches(fleet: Fleet, but: str) -> list[str]:
    """Each session keeps its own embeddings, so that deleting it deletes them."""
    sessions, batch = [session for session in fleet.sessions() if session != but], fleet.redis.pipeline(False)
    for session in sessions:
        batch.hlen(Keys(session).embeddings)
    sizes = sorted(zip(batch.execute(), sessions, strict=True), reverse=True)
    return [session for size, session in sizes[:SHARED_CACHES] if size]


def _embeddings(fleet: Fleet, sessions: list[str], encoder: str, fields: list[str]) -> dict[str, Any]:
    batch = fleet.redis.pipeline(transaction=False)
    for session in sessions:
        batch.hmget(Keys(session).embeddings, "encoder", *fields)
    return {
        field: np.frombuffer(stored, np.int8)
        for maker, *vectors in batch.execute()
        if maker == encoder.encode()
        for field, stored in zip(fields, vectors, strict=True)
        if stored
    }


def keep_embeddings(fleet: Fleet, session: str, encoder: str, rows: list[tuple[int, str, Any]]) -> None:
    """`rows` holds each document's row, field and vector."""
    arguments = [part for row, field, vector in rows for part in (row, field, vector.tobytes())]
    fleet.script("embed", Keys(session), encoder, *arguments)
