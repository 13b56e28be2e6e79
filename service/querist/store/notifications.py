"""Notifications that a session has changed, on which long polls wake.

They carry only a session's id, and a listener reads the truth from its own database. So it does no harm that
Redis's pub/sub reaches across databases.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from querist.store.connection import RedisError
from querist.store.layout import CHANGES
from querist.store.store import Store

RECHECK_SECONDS = 1.0  # in case a notification was lost, or a worker has died


async def until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(min(seconds, RECHECK_SECONDS)):
            await event.wait()
    event.clear()


class Notifications:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        """Runs for the life of the process."""
        pool = self._store.redis.connection_pool
        while True:
            with suppress(RedisError, OSError):
                async with self._store.redis.pubsub(ignore_subscribe_messages=True) as messages:
                    await messages.subscribe(CHANGES)
                    demotions = pool.demotions
                    while pool.demotions == demotions:
                        if message := await messages.get_message(timeout=RECHECK_SECONDS):
                            for event in self._watchers.get(message["data"].decode(), ()):
                                event.set()
            await asyncio.sleep(0.2)

    @contextmanager
    def watch(self, session: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever the session may have something new."""
        event = asyncio.Event()
        self._watchers[session].add(event)
        try:
            yield event
        finally:
            self._watchers[session].discard(event)
            if not self._watchers[session]:
                del self._watchers[session]
