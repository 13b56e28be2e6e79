"""Each session's embeddings in Redis, so that no text is encoded twice.

A text's value holds the vectors of the session's encoders one after another, as far as they have been run.
"""

from collections.abc import Mapping
from itertools import takewhile

from querist.store.layout import Keys
from querist.store.status import parse_encoders
from querist.store.worker_store import WorkerStore

SHARED_CACHES = 32  # other sessions that are looked through: more finds more texts, and costs every part time


def own(store: WorkerStore, session: str, widths: Mapping[str, int], fields: list[str]) -> dict[str, bytes]:
    """By field, as much as the session has of the encoders in `widths`, which gives each one's bytes."""
    return _read(store, [session], widths, fields)


def shared(
    store: WorkerStore, session: str, widths: Mapping[str, int], fields: list[str]
) -> dict[str, bytes]:
    """The same from other sessions. Each keeps its own, so that deleting it deletes them."""
    others, batch = [other for other in store.sessions() if other != session], store.redis.pipeline(False)
    for other in others:
        batch.hlen(Keys(other).embeddings)
    sizes = sorted(zip(batch.execute(), others, strict=True), reverse=True)
    return _read(store, [other for size, other in sizes[:SHARED_CACHES] if size], widths, fields)


def keep(
    store: WorkerStore, session: str, encoders: tuple[str, ...], rows: list[tuple[int, str, bytes]]
) -> None:
    """`rows` holds each document's row, field and vectors."""
    store.script("embed", Keys(session), "\n".join(encoders), *(part for row in rows for part in row))


def _read(
    store: WorkerStore, sessions: list[str], widths: Mapping[str, int], fields: list[str]
) -> dict[str, bytes]:
    batch, found = store.redis.pipeline(transaction=False), dict.fromkeys(fields, b"")
    for session in sessions:
        batch.hmget(Keys(session).embeddings, "encoder", *fields)
    for makers, *values in batch.execute():
        common = takewhile(lambda pair: pair[0] == pair[1], zip(widths, parse_encoders(makers), strict=False))
        usable = sum(widths[name] for name, _ in common)
        for field, value in zip(fields, values, strict=True):
            found[field] = max(found[field], (value or b"")[:usable], key=len)
    return found
