"""Sending Celery tasks that have results, to the worker that has their session in memory."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from querist.errors import NoModel, Unavailable
from querist.runtime.celery_app import NotWarm
from querist.runtime.task_messages import pack_arguments, unpack_result
from querist.store import monitoring, sessions
from querist.store.calls import Caller, PeerGone
from querist.store.layout import BULK_QUEUE
from querist.store.notifications import RECHECK_SECONDS, Notifications, until
from querist.store.status import SessionStatus
from querist.store.store import Store

AT_ONCE = 4  # tasks of one session at a time, so that it cannot take every thread of a worker
OPEN_CALLS = 128  # of all sessions; each holds a connection to Redis
ROUND_SECONDS = 1  # how long a call waits for a running round, before it uses the previous round's model
START_SECONDS = 5  # how long a call waits for a worker to start
CALL_SECONDS = 120
BULK_SECONDS = 1_200  # a call to the bulk workers waits behind their other work


class Result(NamedTuple):
    value: Any
    status: SessionStatus  # the session as it was when the task was sent


class Tasks:
    def __init__(self, redis_url: str, store: Store, notifications: Notifications) -> None:
        self._store, self._notifications = store, notifications
        self._caller, self._open_calls = Caller(store.redis, redis_url), asyncio.Semaphore(OPEN_CALLS)
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def call(self, name: str, session: str, patient: bool = True, /, **arguments: Any) -> Result:
        """Run querist.NAME(session, version, ...). If `patient`, first wait briefly for a running round."""
        async with self._turn(session):
            deadline = monotonic() + CALL_SECONDS
            while True:
                status = await self._until_warm(session, deadline, patient)
                try:
                    arguments["version"] = status.version
                    return Result(
                        await self._run(name, session, str(status.queue), arguments, deadline), status
                    )
                except (NotWarm, PeerGone):
                    await sessions.warm_up(self._store, session)

    async def call_any(self, name: str, session: str, **arguments: Any) -> Any:
        """Run querist.NAME(session, ...), which needs no warm session, on the same worker each time."""
        async with self._turn(session):
            deadline = monotonic() + CALL_SECONDS
            while True:
                if queues := await monitoring.round_queues(self._store):
                    with suppress(PeerGone):
                        queue = queues[zlib.crc32(session.encode()) % len(queues)]
                        return await self._run(name, session, queue, arguments, deadline)
                await self._check_patience(deadline)
                await asyncio.sleep(0.1)

    async def call_bulk(self, name: str, session: str, **arguments: Any) -> Any:
        """Run querist.NAME(session, ...) on any bulk worker, and again if one of them is lost meanwhile."""
        started = monotonic()

        async def none_lost(before: set[str]) -> bool:
            living, waited = await monitoring.bulk_workers(self._store), monotonic() - started
            if waited > (BULK_SECONDS if living else CALL_SECONDS):
                raise Unavailable(
                    "No bulk worker answered. Check their logs, or start one with `querist worker`."
                )
            before |= living
            return before == living

        while True:
            with suppress(PeerGone):
                alive = partial(none_lost, await monitoring.bulk_workers(self._store))
                return await self._await(name, session, BULK_QUEUE, arguments, alive)

    def _turn(self, session: str) -> asyncio.Semaphore:
        return self._turns.setdefault(session, asyncio.Semaphore(AT_ONCE))

    async def _until_warm(self, session: str, deadline: float, patient: bool) -> SessionStatus:
        with self._notifications.watch(session) as changed:
            status, started = await sessions.status(self._store, session), monotonic()
            tick = status.counters["tick"] if patient else 0
            while True:
                if not status.live:
                    raise NoModel
                recent = status.ranked_tick >= tick or monotonic() > started + ROUND_SECONDS
                if status.queue and status.ranked_as_defined and recent:
                    return status
                if error := status.errors.get("round"):
                    raise Unavailable(error)
                await self._check_patience(deadline)
                if not status.queue:
                    await sessions.warm_up(self._store, session)
                await until(changed, RECHECK_SECONDS)
                status = await sessions.status(self._store, session)

    async def _check_patience(self, deadline: float) -> None:
        if monotonic() > deadline:
            raise Unavailable(f"No worker answered within {CALL_SECONDS} s. Check their logs.")
        if monotonic() > deadline - CALL_SECONDS + START_SECONDS and not await monitoring.round_queues(
            self._store
        ):
            raise Unavailable("No worker is running. Start one with `querist worker`.")

    async def _run(
        self, name: str, session: str, queue: str, arguments: dict[str, Any], deadline: float
    ) -> Any:
        async def alive() -> bool:
            await self._check_patience(deadline)
            return queue in await monitoring.round_queues(self._store)

        return await self._await(name, session, queue, arguments, alive)

    async def _await(
        self,
        name: str,
        session: str,
        queue: str,
        arguments: dict[str, Any],
        alive: Callable[[], Awaitable[bool]],
    ) -> Any:
        """Raises `PeerGone` once `alive` says that the worker is not."""
        async with self._open_calls:
            pool = self._store.redis.connection_pool
            demotions = pool.demotions  # after a failover, the call listens to the wrong server
            running = asyncio.create_task(self._caller.call(name, session, queue, pack_arguments(arguments)))
            try:
                while not (await asyncio.wait([running], timeout=RECHECK_SECONDS))[0]:
                    if not await alive() or pool.demotions != demotions:
                        raise PeerGone
                return unpack_result(running.result())
            finally:
                running.cancel()

    async def aclose(self) -> None:
        await self._caller.aclose()
