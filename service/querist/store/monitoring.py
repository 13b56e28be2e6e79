"""What the metrics and the readiness check read."""

from collections import Counter
from typing import Any

import orjson

from querist.store.layout import METRICS, QUEUES, WORKERS, WRITES_REFUSED, Keys
from querist.store.records import Entry
from querist.store.status import SessionStatus
from querist.store.store import Store
from querist.store.workers import own_queue

SILENT_SECONDS = 4  # after which a worker counts as gone


async def workers(store: Store) -> dict[str, int]:
    """Living workers, by queue."""
    counts = Counter(queue for queue, _ in await _living(store))
    return {queue: counts[queue] for queue in QUEUES}


async def round_queues(store: Store) -> list[str]:
    """The own queue of each living round worker."""
    return sorted(own_queue(name) for queue, name in await _living(store) if queue == "rounds")


async def _living(store: Store) -> list[list[str]]:
    now, _ = await store.redis.time()
    return [
        each.decode().split(":", 1)
        for each in await store.redis.zrangebyscore(WORKERS, now - SILENT_SECONDS, "+inf")
    ]


async def queue_depths(store: Store) -> dict[str, int]:
    return {queue: await store.redis.llen(key) for queue, key in QUEUES.items()}


async def memory(store: Store) -> tuple[int, int]:
    """Bytes in use, and the limit or 0."""
    info = await store.redis.info("memory")
    return info["used_memory"], info.get("maxmemory", 0)


async def write_refusal(store: Store) -> str:
    """Why writes are refused for now, if they are."""
    return str((await store.redis.get(WRITES_REFUSED) or b"").decode().partition(" ")[2])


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
