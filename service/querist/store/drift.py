"""Hourly counts of the served model's predictions, and whether too many of them are novel."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from querist.quality.predictions.novelty import FALSE_ALARMS
from querist.schemas.predictions import Counts, Drift, Hour
from querist.store.connection import RedisError, flat
from querist.store.layout import Keys
from querist.store.store import Store

HOURS = 7 * 24
# A stream drifts when so large a share of at least so many recent texts is novel. Texts like the pool's do
# that less than once in 100,000 times; lower values notice a smaller change, and also a harmless one.
DRIFTING_SHARE, DRIFTING_FROM = 0.15, 100


async def count(store: Store, keys: Keys, counts: Counts) -> None:
    """Predictions matter more than their counts, so they go on when Redis refuses these."""
    with suppress(RedisError):
        await store.script("drift", keys, HOURS, *flat(counts.model_dump()))


async def read(store: Store, sessions: Sequence[str]) -> list[Drift]:
    batch = store.redis.pipeline(transaction=False).time()
    for session in sessions:
        batch.hgetall(Keys(session).drift)
    (seconds, _), *stored = await batch.execute()
    return [_drift(fields, seconds // 3600) for fields in stored]


def _drift(fields: dict[bytes, bytes], now: int) -> Drift:
    hours: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for field, amount in fields.items():
        hour, name = field.decode().split(":")
        hours[int(hour)][name] = int(amount)
    recent = Counts(**hours[now] + hours[now - 1])
    return Drift(
        hours=[
            Hour(start=datetime.fromtimestamp(3600 * hour, UTC), **counts)
            for hour, counts in sorted(hours.items())
            if counts and hour > now - HOURS
        ],
        recent=recent,
        usual_novel=FALSE_ALARMS,
        drifting=recent.predictions >= DRIFTING_FROM and recent.novel > DRIFTING_SHARE * recent.predictions,
    )
