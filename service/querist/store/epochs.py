"""Feature epochs in Redis: the transform, blocks of feature rows, and the jobs that build them."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from querist.features.arrays import Arrays, Ids, pack, unpack
from querist.features.encoder_spec import ENDPOINT
from querist.features.matrix import Features
from querist.store.connection import flat
from querist.store.layout import BULK_QUEUE, ENDPOINT_QUEUE, Keys
from querist.store.lease import Lease, LeaseLost
from querist.store.status import Epoch, SessionStatus
from querist.store.worker_store import WorkerStore

PIECE = 2**20  # bytes; larger writes hold up everyone else
BLOCK_ROWS = 1_024
BLOCKS_A_READ = 16


class Superseded(Exception):
    """The epoch or the settings were replaced while they were being read."""


def read_blocks(
    store: WorkerStore, session: str, epoch: str, start: int, stop: int
) -> Iterator[tuple[Ids, Features]]:
    for first in range(start, stop, BLOCKS_A_READ):
        names = [f"block:{index}" for index in range(first, min(first + BLOCKS_A_READ, stop))]
        for arrays in map(unpack, _read(store, session, epoch, *names)):
            yield arrays["rows"], Features.load(arrays)


def read_transform(store: WorkerStore, session: str, epoch: str) -> tuple[Arrays, bool, int]:
    """The transform's arrays, whether it is provisional, and the pool's size when it was fitted."""
    count, provisional, rows = _read(store, session, epoch, "pieces", "provisional", "rows")
    pieces = (_read(store, session, epoch, f"space:{index}")[0] for index in range(int(count)))
    return unpack(b"".join(pieces)), provisional == b"1", int(rows)


def keep_copy(store: WorkerStore, session: str, epoch: str, labels: int, copy: bytes) -> None:
    """Store the copy of a model of so many labels, unless the epoch has been replaced."""
    store.script("keep_copy", Keys(session), epoch, labels, copy)


def read_copy(store: WorkerStore, session: str, epoch: str) -> bytes:
    return _read(store, session, epoch, "copy")[0]


def _read(store: WorkerStore, session: str, epoch: str, *fields: str) -> list[bytes]:
    id, *values = store.redis.hmget(Keys(session).epoch, "id", *fields)
    if id != epoch.encode():
        raise Superseded
    return list(values)


def stage(store: WorkerStore, status: SessionStatus, encoders: tuple[str, ...], provisional: bool) -> None:
    """Begin the next epoch, unless the session has moved on from `status`."""
    fields = {
        "id": secrets.token_hex(8),
        "features": status.definition.features,
        "rows": status.counters["fit_to"],
        "encoders": "\n".join(encoders),
        "provisional": int(provisional),
    }
    seen = [epoch.id if epoch else "" for epoch in (status.epoch, status.staged)]
    store.script("stage", Keys(status.id), status.version, *seen, *flat(fields))


def refit(store: WorkerStore, session: str, epoch: str) -> None:
    """Have this epoch replaced by one that is fitted to today's documents, unless that is under way."""
    status = store.status(session)
    if status and status.live and status.live.id == epoch and not status.needs_epoch:
        stage(store, status, status.live.encoders, provisional=False)
        store.script("wake", Keys(session), "prepare")


def record_encoders(lease: Lease, status: SessionStatus, encoders: tuple[str, ...]) -> None:
    names, rows = "\n".join(encoders), status.counters["fit_to"]
    lease.script("record_encoders", lease.keys, status.version, lease.token, names, rows)


def queue_next(store: WorkerStore, status: SessionStatus, task: str | None) -> None:
    """Note the progress, and queue a bulk task. None says that the session needs none."""
    tick, features = status.counters["tick"], status.definition.features
    store.script("plan", Keys(status.id), tick, task or "", features, status.work_done, _queue(status, task))


def _queue(status: SessionStatus, task: str | None) -> str:
    """A task whose encoders are all endpoints mostly waits, and must not hold a bulk worker up."""
    encoders = {
        "choose_encoders": status.definition.recipe.featurizer.named_encoders,
        "encode": status.staged and status.staged.encoders,
        "transform": status.live and status.live.encoders,
    }.get(task or "")
    return ENDPOINT_QUEUE if _only_endpoints(encoders or ()) else BULK_QUEUE


def _only_endpoints(encoders: tuple[str, ...]) -> bool:
    return bool(encoders) and all(name.startswith(ENDPOINT) for name in encoders)


@dataclass(frozen=True)
class Part:
    """A range of a job, leased to one task."""

    lease: Lease
    key: str
    epoch: Epoch
    job: str  # "encode" or "fit" of the staged epoch, "pool", "test" or "doubtful:N" of the live one
    start: int
    stop: int

    @classmethod
    def claim(cls, queued: Lease, epoch: Epoch, job: str, total: int, size: int) -> Self | None:
        """`queued` is the lease that the task came with."""
        keys = queued.keys
        key = keys.staging if job in ("encode", "fit") else keys.epoch
        # An endpoint gets one part at a time; other work spreads over the bulk workers.
        helper = "" if _only_endpoints(epoch.encoders) else queued.work
        claimed = queued.script("claim", keys, key, epoch.id, job, total, size, queued.token, helper)
        if not claimed:
            return None
        work, start, stop = claimed
        return cls(Lease(queued.script, keys, work.decode(), queued.token), key, epoch, job, start, stop)

    def finish(self) -> None:
        self._settle("done")

    def finish_ahead(self, rows: int) -> None:
        """Having encoded so many rows before their turn."""
        self._settle("done", rows)

    def finish_with_block(self, rows: Ids, features: Features) -> None:
        self._settle("block", _pack_block(rows, features))

    def finish_with_epoch(self, transform: Arrays, rows: Ids, features: Features) -> None:
        """Store the epoch piece by piece, then swap it in whole."""
        packed = pack(transform)
        pieces = range(0, len(packed), PIECE)
        for index, start in enumerate(pieces):
            self._settle("put", f"space:{index}", packed[start : start + PIECE])
        blocks = range(0, len(rows), BLOCK_ROWS)
        for index, start in enumerate(blocks):
            block = slice(start, start + BLOCK_ROWS)
            self._settle("put", f"block:{index}", _pack_block(rows[block], features[block]))
        self._settle("swap", "pieces", len(pieces), "blocks", len(blocks))

    def _settle(self, *action: Any) -> None:
        lease, part = self.lease, (self.key, self.epoch.id, self.job, self.start)
        if lease.script("settle", lease.keys, lease.work, lease.token, *part, *action) is None:
            raise LeaseLost


def _pack_block(rows: Ids, features: Features) -> bytes:
    return pack(features.arrays() | {"rows": rows})
