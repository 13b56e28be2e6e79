"""What a round reads at its start and publishes at its end: the ranking and the History."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from querist.engine.round import Ranking
from querist.features.arrays import Arrays, Ids, pack, unpack
from querist.quality.labels.checks import Checks
from querist.sessions.history import DEPTH
from querist.store.connection import flat
from querist.store.layout import Keys
from querist.store.lease import Lease, LeaseLost
from querist.store.worker_store import WorkerStore


@dataclass(frozen=True)
class Changes:
    """How the session stands as a round begins."""

    now: int  # milliseconds, on Redis's clock
    version: str
    tick: int  # counts the requests for a round
    ready_at: int  # the tick of the last one without which the session is not ready
    rows: int
    revision: int  # counts the uploads of files and the changes to duplicates
    epoch: str | None
    features: str | None  # `Definition.features` of that epoch
    blocks: int
    seq: int  # the log's length
    first: int  # the log events that the worker said it had
    entries: list[bytes]  # the next ones, up to a page
    pending: dict[int, str]  # the newest leased rows, with their reasons
    leased: Ids  # every leased row, if there are more than those
    kept: Ids  # the rows that came through `keep`
    demand: int  # the largest recent batch
    ranked_seq: int
    attempts: int  # rounds that have failed in a row


def begin(lease: Lease, seq: int) -> Changes:
    """`seq` log events are known to the worker."""
    reply = lease.script("begin_round", lease.keys, lease.token, seq)
    if not reply:
        raise LeaseLost
    (
        now,
        (version, tick, ready_at, rows, revision),
        (epoch, features, blocks, encoders),
        length,
        entries,
        (pending, leased),
        kept,
        *counts,
    ) = reply
    demand, ranked_seq, attempts = (int(count or 0) for count in counts)
    return Changes(
        now=now,
        version=version.decode(),
        tick=int(tick or 0),
        ready_at=int(ready_at or 0),
        rows=int(rows or 0),
        revision=int(revision or 0),
        epoch=None if encoders is None else epoch.decode(),
        features=features and features.decode(),
        blocks=int(blocks or 0),
        seq=length,
        first=seq,
        entries=entries,
        pending={row: reason.decode() for row, reason in pending},
        leased=rows_in(leased),
        kept=rows_in(kept or b""),
        demand=demand,
        ranked_seq=ranked_seq,
        attempts=attempts,
    )


def rows_in(bitmap: bytes) -> Ids:
    return np.flatnonzero(np.unpackbits(np.frombuffer(bitmap, np.uint8)))


def publish(
    lease: Lease,
    tick: int,
    increments: dict[str, float],
    ranking: Ranking | None = None,
    history: tuple[str, dict[tuple[int, int], Arrays]] = ("", {}),
    **fields: Any,
) -> bool:
    """Returns whether another round is needed; if not, the lease is released.

    `history` is a basis, and new models by log length and labels. Without features, there is no ranking.
    """
    if ranking:
        fields |= {
            "rows": ranking.rows.astype("<i4").tobytes(),
            "reasons": orjson.dumps(ranking.reasons),
            "proba": ranking.proba.astype("<f4").tobytes(),
            "checks": _checks(ranking.checks),
            "checks_due": ranking.checks.due,
        }
    basis, models = history
    packed = flat({_model_name(*point): pack(arrays) for point, arrays in models.items()})
    head = lease.token, tick, orjson.dumps(increments), basis, DEPTH, len(models)
    again = lease.script("publish", lease.keys, *head, *packed, *flat(fields))
    if again is None:
        raise LeaseLost
    return bool(again)


def line_counts(store: WorkerStore, session: str) -> dict[int, int]:
    """For each pool row that stands for several rows of the table, how many."""
    stored = store.redis.hscan_iter(Keys(session).lines, count=1_000)
    return {int(row): int(count) for row, count in stored if int(row) >= 0}


def _checks(checks: Checks) -> bytes:
    """As lease.lua reads them."""
    lists = {
        name: [(str(row), reason, votes) for row, reason, votes in each]
        for name, each in checks.by_annotator.items()
    }
    return orjson.dumps(lists) if any(lists.values()) else b""


def stored_model(store: WorkerStore, session: str, basis: str, seq: int, labels: int) -> Arrays | None:
    """The History's model after `seq` log events."""
    stored_basis, model = store.redis.hmget(Keys(session).history, "basis", _model_name(seq, labels))
    return unpack(model) if model and stored_basis == basis.encode() else None


def policy_memory(store: WorkerStore, session: str, basis: str) -> dict[str, Any]:
    """What the last round's policy remembered, if it had the same basis."""
    stored_basis, memory = store.redis.hmget(Keys(session).ranking, "basis", "memory")
    return dict(orjson.loads(memory)) if stored_basis == basis.encode() else {}


def _model_name(seq: int, labels: int) -> str:
    return f"{seq:012d}:{labels}"
