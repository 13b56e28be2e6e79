"""Notifications: long polls wake on them, and questions reach a session's worker through them."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import orjson

from querist.errors import Unavailable
from querist.schemas.problems import from_status
from querist.store import monitoring
from querist.store.connection import RedisError
from querist.store.layout import CHANGES, REPLIES, Keys
from querist.store.store import Store

RECHECK_SECONDS = 1.0  # in case a notification was lost, or a worker has died
PATIENCE_SECONDS = 5  # for a worker to start
CALL_SECONDS = 120


async def until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(min(seconds, RECHECK_SECONDS)):
            await event.wait()
    event.clear()


class Signals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._channel = REPLIES + secrets.token_hex(8)
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._replies: dict[bytes, asyncio.Future[bytes]] = {}
        self._listening = asyncio.Event()

    async def listen(self) -> None:
        """Runs for the life of the process."""
        while True:
            with suppress(RedisError, OSError):
                async with self._store.redis.pubsub() as messages:
                    await messages.subscribe(CHANGES, self._channel)
                    while True:
                        if message := await messages.get_message(timeout=RECHECK_SECONDS):
                            self._deliver(message)
            self._listening.clear()
            await asyncio.sleep(0.2)

    def _deliver(self, message: dict[str, Any]) -> None:
        if message["type"] != "message":
            self._listening.set()
        elif message["channel"] == CHANGES.encode():
            for event in self._watchers.get(message["data"].decode(), ()):
                event.set()
        else:
            call, _, reply = message["data"].partition(b" ")
            if (waiting := self._replies.get(call)) and not waiting.done():
                waiting.set_result(reply)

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

    async def ask(self, session: str, question: str, **arguments: Any) -> bytes:
        """The answer of the worker that has the session warm. Questions are not written to disk."""
        call, keys, started = secrets.token_hex(8), Keys(session), monotonic()
        message = orjson.dumps(
            {"call": call, "to": self._channel, "question": question, "arguments": arguments}
        )
        reply = self._replies[call.encode()] = asyncio.get_running_loop().create_future()
        redis, asked = self._store.redis, None
        try:
            with self.watch(session) as changed:
                while not reply.done():
                    if not self._listening.is_set():
                        await redis.ping()
                        await asyncio.sleep(0.05)
                        asked = None
                    elif (owner := await redis.get(keys.owner)) and (
                        owner == asked or await redis.publish(keys.inbox, message)
                    ):
                        asked = owner
                        await asyncio.wait([reply], timeout=RECHECK_SECONDS)
                    else:
                        await self._summon(session, monotonic() - started)
                        await until(changed, RECHECK_SECONDS)
                    if monotonic() - started > CALL_SECONDS:
                        raise Unavailable(f"No worker answered within {CALL_SECONDS} s. Check their logs.")
        finally:
            del self._replies[call.encode()]
        status, _, body = reply.result().partition(b" ")
        if status == b"303":  # too large for a notification
            status, body = b"200", await redis.getdel(REPLIES + call)
        if status != b"200":
            raise from_status(int(status), body.decode())
        return bytes(body)

    async def _summon(self, session: str, waited: float) -> None:
        store = self._store
        keys = (await store.session(session)).keys
        if await store.script("wake", keys):
            store.wake("rounds", session)
        elif error := await store.redis.hget(keys.trouble, "round"):
            raise Unavailable(error.decode())
        if waited > PATIENCE_SECONDS and not (await monitoring.workers(store))["rounds"]:
            raise Unavailable("No worker is running. Start one with `querist worker`.")
