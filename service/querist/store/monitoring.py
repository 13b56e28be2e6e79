"""What the metrics and the readiness check read."""

from collections import Counter
from typing import Any

import orjson

from querist.store.layout import METRICS, QUEUES, WORKERS, Keys
from querist.store.records import Entry
from querist.store.status import SessionStatus
from querist.store.store import Store

SILENT_SECONDS = 5  # after which a worker counts as gone


async def workers(store: Store) -> dict[str, int]:
    """Living workers, by queue."""
    now, _ = await store.redis.time()
    living = await store.redis.zrangebyscore(WORKERS, now - SILENT_SECONDS, "+inf")
    counts = Counter(name.decode().split(":")[0] for name in living)
    return {queue: counts[queue] for queue in QUEUES}


async def queue_depths(store: Store) -> dict[str, int]:
    return {queue: await store.redis.llen(key) for queue, key in QUEUES.items()}


async def memory(store: Store) -> tuple[int, int]:
    """Bytes in use, and the limit or 0."""
    info = await store.redis.info("memory")
    return info["used_memory"], info.get("maxmemory", 0)


async def add_totals(store: Store, increments: dict[str, float]) -> None:
    batch = store.redis.pipeline(transaction=False)
    for series, amount in increments.items():
        batch.hincrbyfloat(METRICS, series, amount)
    await batch.execute()


async def totals(store: Store) -> dict[str, float]:
    return {series.decode(): float(total) for series, total in (await store.redis.hgetall(METRICS)).items()}


async def vitals(store: Store, statuses: list[SessionStatus]) -> list[tuple[float, dict[str, Any]]]:
    """For each session, the age in seconds of its oldest unranked label, and its latest quality figures."""
    batch = store.redis.pipeline(transaction=False)
    for status in statuses:
        keys = Keys(status.id)
        batch.lindex(keys.log, status.ranked_seq).hget(keys.quality, "latest")
    replies = await batch.execute()
    return [
        (
            max(0, status.now - Entry.parse(line).milliseconds) / 1000 if line else 0,
            orjson.loads(quality or b"{}"),
        )
        for status, line, quality in zip(statuses, replies[::2], replies[1::2], strict=True)
    ]
