"""The queries that were served and have no answer, which the stopping test of a search must allow for."""

from querist.store.layout import Keys
from querist.store.records import Entry
from querist.store.worker_store import WorkerStore


def unanswered(store: WorkerStore, session: str, seq: int) -> dict[int, int]:
    """Their rows after `seq` log events, each with the log's length when it was served."""
    keys = Keys(session)
    served, later = store.redis.pipeline().hkeys(keys.served).lrange(keys.log, seq, -1).execute()
    rows = [*map(int, served), *(entry.row for entry in map(Entry.parse, later) if entry.reason)]
    lengths = store.redis.hmget(keys.served_at, rows) if rows else []
    return {row: int(length or 0) for row, length in zip(rows, lengths, strict=True)}
