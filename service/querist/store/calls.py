"""Carries the arguments and the result of a task between the API and a worker, without storing them.

Whatever Redis stores reaches its append-only file, Celery's messages and results too, and these may hold
users' texts. What it publishes does not. So Celery's message names only the task and the session, and the
rest goes over two pub/sub channels that are named after the task's id:

    API: listens, queues the task                  worker: starts the task, listens, sends READY
    API: sends the arguments                       worker: runs, sends the result

Redis drops a subscriber that falls 32 MB behind, so a long message goes in pieces, each after a READY.
"""

import math
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from querist.store.connection import Scripts, connect, connect_async
from querist.store.layout import Keys

PIECE_BYTES = 2**20
READY, MORE, LAST = b"?", b"+", b"."  # the first byte of what is published


class PeerGone(Exception):
    """The other end of a call no longer listens."""


def _channels(id: str) -> tuple[str, str]:
    """Those that the API and the worker listen on."""
    return f"querist:calls:{id}:api", f"querist:calls:{id}:worker"


def _pieces(message: bytes) -> Iterator[bytes]:
    for start in range(0, len(message), PIECE_BYTES):
        end = start + PIECE_BYTES
        yield (MORE if end < len(message) else LAST) + message[start:end]


class Caller:
    """The API's end."""

    def __init__(self, redis: Any, url: str) -> None:
        self._redis, self._script = redis, Scripts(redis)
        self._listeners = connect_async(url)  # a pool of their own, as each is held for a whole call

    async def call(self, task: str, session: str, queue: str, arguments: bytes) -> bytes:
        """Waits for the result until it is cancelled."""
        id = secrets.token_hex(16)
        own, peer = _channels(id)

        async def publish(piece: bytes) -> None:
            if not await self._redis.publish(peer, piece):
                raise PeerGone

        async with self._listening(own) as connection:

            async def read() -> bytes:
                return bytes((await connection.read_response(timeout=math.inf))[2])

            await self._script("call", Keys(session), task, id, queue)
            for piece in _pieces(arguments):
                await read()
                await publish(piece)
            result = [await read()]
            while result[-1].startswith(MORE):
                await publish(READY)
                result.append(await read())
        return b"".join(piece[1:] for piece in result)

    @asynccontextmanager
    async def _listening(self, channel: str) -> AsyncIterator[Any]:
        """redis-py's `PubSub` would close its connection after each call."""
        pool = self._listeners.connection_pool
        connection = await pool.get_connection()
        try:
            await connection.send_command("SUBSCRIBE", channel)
            await connection.read_response()
            yield connection
            await connection.send_command("UNSUBSCRIBE", check_health=False)
            await connection.read_response()
        except BaseException:
            await connection.disconnect(nowait=True)
            raise
        finally:
            await pool.release(connection)

    async def aclose(self) -> None:
        await self._listeners.aclose()


class Answerer:
    """A worker's end."""

    def __init__(self, redis: Any, url: str) -> None:
        self._redis, self._listeners = redis, connect(url)

    def answer(self, id: str, work: Callable[[bytes], bytes]) -> None:
        """`work` turns the arguments into the result. It does not run if the caller has given up."""
        peer, own = _channels(id)

        def publish(piece: bytes) -> None:
            if not self._redis.publish(peer, piece):
                raise PeerGone

        with self._listening(own) as connection:
            arguments: list[bytes] = []
            while not arguments or arguments[-1].startswith(MORE):
                publish(READY)
                arguments.append(connection.read_response()[2])
            for piece in _pieces(work(b"".join(piece[1:] for piece in arguments))):
                publish(piece)
                if piece.startswith(MORE):
                    connection.read_response()

    @contextmanager
    def _listening(self, channel: str) -> Iterator[Any]:
        pool = self._listeners.connection_pool
        connection = pool.get_connection()
        try:
            connection.send_command("SUBSCRIBE", channel)
            connection.read_response()
            yield connection
            connection.send_command("UNSUBSCRIBE", check_health=False)
            connection.read_response()
        except BaseException:
            connection.disconnect()
            raise
        finally:
            pool.release(connection)
