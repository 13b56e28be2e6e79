"""The thread beside a worker's tasks: its heartbeat, its leases, and the sweep for tasks that were lost."""

import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from threading import Event, Thread

from querist.store import workers
from querist.store.connection import RedisError
from querist.store.lease import RENEW_SECONDS
from querist_workers.cache import session_cache
from querist_workers.context import Context

log = logging.getLogger(__name__)
# Heartbeats between checks for lost derived state: fewer notice a loss sooner, and load Redis more.
CHECK_BEATS = 10


class Sweeper(Thread):
    def __init__(self, context: Context, queue: str) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._context, self._queue, self._ended = context, queue, Event()
        self._presence = workers.Presence(context.store, queue, context.name)

    def run(self) -> None:
        for beat in count():
            _guarded(self.beat)
            if self._queue == "rounds":
                _guarded(session_cache().evict)
                _guarded(lambda: workers.sweep(self._context.store))
            elif beat % CHECK_BEATS == 0:
                _guarded(lambda: workers.restore_derived_state(self._context.store))
            if self._ended.wait(RENEW_SECONDS):
                return

    def stop(self) -> None:
        self._ended.set()
        self.join()
        with suppress(RedisError):
            workers.leave(self._context.store, self._queue, self._context.name)

    def beat(self) -> None:
        context = self._context
        for lease in context.leases.copy():
            if not lease.overdue:
                lease.renew()
        workers.beat(context.store, self._queue, context.name, context.recorder.drain())
        self._presence.keep()


def _guarded(step: Callable[[], None]) -> None:
    try:
        step()
    except RedisError:
        pass  # Celery reports an outage
    except Exception:
        log.exception("The sweeper failed.")
