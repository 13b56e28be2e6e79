"""What the metrics and the readiness check read."""

from collections import Counter
from typing import Any

import orjson

from querist.store.layout import ENDPOINT_QUEUE, METRICS, QUEUES, WORKERS, WRITES_REFUSED, Keys
from querist.store.records import Entry
from querist.store.status import SessionStatus
from querist.store.store import Store
from querist.store.workers import own_queue, presence_channel

SILENT_SECONDS = 4  # without a heartbeat, after which a worker's sessions go to another
BUSY_SECONDS = 60  # without a heartbeat, after which even a worker that is still connected counts as gone


async def workers(store: Store) -> dict[str, int]:
    """Living workers, by queue."""
    counts = Counter(worker.partition(":")[0] for worker in await _living(store))
    return {queue: counts[queue] for queue in QUEUES}


async def round_queues(store: Store) -> list[str]:
    """The own queues of the round workers that have a heartbeat; if none has, of the busy ones."""
    living = await _living(store)
    rounds = [worker for worker in living if worker.startswith("rounds:")]
    best = [worker for worker in rounds if living[worker]] or rounds
    return sorted(own_queue(worker.partition(":")[2]) for worker in best)


async def bulk_workers(store: Store) -> set[str]:
    return {worker for worker in await _living(store) if worker.startswith("bulk:")}


async def _living(store: Store) -> dict[str, bool]:
    """For each worker, as "queue:name", whether it has a heartbeat. The others are silent but connected."""
    now, _ = await store.redis.time()
    seen = await store.redis.zrangebyscore(WORKERS, now - BUSY_SECONDS, "+inf", withscores=True)
    return {
        worker.decode(): beats
        for worker, last in seen
        if (beats := last >= now - SILENT_SECONDS)
        or (await store.redis.pubsub_numsub(presence_channel(worker.decode())))[0][1]
    }


async def queue_depths(store: Store) -> dict[str, int]:
    return {
        queue: await store.redis.llen(key) for queue, key in (QUEUES | {"endpoints": ENDPOINT_QUEUE}).items()
    }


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
