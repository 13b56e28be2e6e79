"""Finds the processes of a running service that a fault is to hit."""

from contextlib import suppress

import psutil

from querist.store.connection import RedisError
from querist.store.layout import WORKERS, Keys

REDIS, REWRITE, API, EVERYTHING = "Redis", "Redis's rewrite", "API", "all at once"
ROUNDS, BULK, PAUSE = "round worker", "bulk worker", "paused round worker"


class Victims:
    def __init__(self, service, session):
        self._service, self._redis, self._keys = service, service.redis, Keys(session.id)

    def find(self, fault):
        """Those that are at work. None are while they start again after the last fault."""
        with suppress(RedisError, psutil.NoSuchProcess):
            if fault in (REDIS, API):
                return self._service.children("-server" if fault == REDIS else "querist_api")
            if fault == REWRITE:
                return self.rewrite()
            if fault == EVERYTHING:
                return self._service.children()
            if fault == BULK:
                return self._working("bulk")[:1]
            workers = self._working("rounds")
            warm = self._redis.hget(self._keys.ranking, "worker") or b""  # the one whose loss hurts
            return [each for each in workers if warm.endswith(b".%d" % each.pid)] or workers[:1]
        return []

    def rewrite(self):
        """The process that rewrites the append-only file. Redis is asked for one if none runs."""
        with suppress(RedisError):
            self._redis.bgrewriteaof()
        return [child for redis in self._service.children("-server") for child in redis.children()]

    def all_at_work(self, workers):
        with suppress(RedisError):
            return self._service.is_ready() and len(self._working("querist_workers")) == 2 * workers
        return False

    def _working(self, word):
        beating = {int(name.rsplit(b".")[-1]) for name in self._redis.zrange(WORKERS, 0, -1)}
        return [child for child in self._service.children(word) if child.pid in beating]
