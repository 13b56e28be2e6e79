"""Connection pools that follow a failover.

A failover moves an address to another server, but leaves open connections with the old one, which is now a
replica. So each connection asks for its server's role before use, at most once a second, and dials again if
that is not the primary. Once one has met a replica, all the others of its pool ask at their next use.
"""

from time import monotonic
from typing import Any

import redis
import redis.asyncio
from redis import exceptions

TRUSTED_SECONDS = 1  # shorter follows a failover sooner, and costs more round trips
QUESTION = "INFO", "replication"


class NotPrimary(exceptions.ConnectionError):
    def __init__(self) -> None:
        super().__init__("Redis's address leads to a replica. Try again when the failover has ended.")


def _is_trusted(connection: Any, demotions: int) -> bool:
    demotions_then, until = getattr(connection, "trust", (0, 0))
    return bool(demotions_then == demotions and monotonic() < until)


def _note_role(connection: Any, demotions: int, info: bytes) -> bool:
    """Returns whether the server is the primary. `demotions` were counted before it was asked."""
    primary = b"role:master" in info
    connection.trust = demotions, monotonic() + TRUSTED_SECONDS if primary else 0
    return primary


class Pool(redis.BlockingConnectionPool):
    demotions = 0  # seen so far. A subscriber keeps its connection, so it subscribes again when this grows

    def ensure_connection(self, connection: Any) -> None:
        for _ in range(2):
            super().ensure_connection(connection)
            if _is_trusted(connection, demotions := self.demotions):
                return
            connection.send_command(*QUESTION)
            if _note_role(connection, demotions, connection.read_response()):
                return
            self.demotions += 1
            connection.disconnect()
        raise NotPrimary


class AsyncPool(redis.asyncio.BlockingConnectionPool):
    demotions = 0

    async def ensure_connection(self, connection: Any) -> None:
        for _ in range(2):
            await super().ensure_connection(connection)
            if _is_trusted(connection, demotions := self.demotions):
                return
            await connection.send_command(*QUESTION)
            if _note_role(connection, demotions, await connection.read_response()):
                return
            self.demotions += 1
            await connection.disconnect()
        raise NotPrimary
