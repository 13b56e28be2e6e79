"""Stops writes while Redis's disk is nearly full, or its settings have been made unsafe.

It sets a key that makes scripts refuse as they do at `maxmemory`, so exports and deletions go on.
"""

import logging
import math
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import sleep
from typing import Any

from querist.store import durability
from querist.store.connection import DISK_FULL, NOT_DURABLE, RedisError, connect, demands_durability
from querist.store.layout import WRITES_REFUSED

log = logging.getLogger(__name__)
# Kept free beside the room for a rewrite, but at most a quarter of the disk. It takes the writes that come
# before the next look, and the heartbeats and deletions that go on afterwards.
MARGIN_BYTES = 512 * 2**20
LOOK_SECONDS = 0.05  # between looks at the disk, which cost a system call
LOOKS_PER_CHECK = 20  # between questions to Redis
REFUSAL_SECONDS = 10  # that a refusal outlives the last watchdog
DISK_FULL_MESSAGE = (
    "The disk that holds Querist's data is nearly full, so nothing was stored. "
    "Free some space there, or export and delete a session."
)


class Watchdog:
    def __init__(self, url: str, folder: Path | None) -> None:
        """`folder` is on the file system of Redis's files, if this machine can see that."""
        self._redis, self._folder, self._durable = connect(url), folder, demands_durability(url)
        self._info: dict[str, Any] = {}
        self._full = False

    def run(self) -> None:
        for look in count():
            with suppress(RedisError):  # the calls that meet the outage report it
                if look % LOOKS_PER_CHECK == 0 or self._is_full() != self._full:
                    self.check()
            sleep(LOOK_SECONDS)

    def check(self) -> None:
        self._info = self._redis.info("memory", "persistence")
        if (full := self._is_full()) != self._full:
            log.warning("Redis's disk is nearly full." if full else "Redis's disk has room again.")
        self._full = full
        if refusal := f"{DISK_FULL} {DISK_FULL_MESSAGE}" if full else self._unsafe():
            self._redis.set(WRITES_REFUSED, refusal, ex=REFUSAL_SECONDS)
        else:
            self._redis.delete(WRITES_REFUSED)
        if full:
            self._compact()

    def _disk(self) -> tuple[float, int]:
        """Free bytes, and the margin."""
        if not self._folder:
            return math.inf, 0
        total, _, free = shutil.disk_usage(self._folder)
        return free, min(MARGIN_BYTES, total // 4)

    def _is_full(self) -> bool:
        """A deletion frees the disk only through a rewrite, which needs room for a copy of the data."""
        free, margin = self._disk()
        if self._info.get("aof_rewrite_in_progress"):  # which is using that room
            return self._full or free < margin
        return bool(free < margin + self._info.get("used_memory_dataset", 0))

    def _compact(self) -> None:
        """Has the file rewritten once it has grown by a quarter of the margin, if the copy will fit."""
        info, (free, margin) = self._info, self._disk()
        grown = info.get("aof_current_size", 0) - info.get("aof_base_size", 0)
        can = info["aof_last_bgrewrite_status"] == "ok" and not info["aof_rewrite_in_progress"]
        if can and grown > margin // 4 and free > info["used_memory_dataset"]:
            self._redis.bgrewriteaof()

    def _unsafe(self) -> str | None:
        """`CONFIG SET` can change what was checked when the connections were made."""
        if not self._durable:
            return None
        pool = self._redis.connection_pool
        connection = pool.get_connection()
        try:
            durability.check(connection)
        except durability.NotDurable as error:
            return f"{NOT_DURABLE} {error}"
        finally:
            pool.release(connection)
        return None
