"""Removes deleted text from Redis's disk, by having the append-only file rewritten until that succeeds."""

import logging
from typing import Any, NamedTuple

import orjson
from cachetools.func import ttl_cache
from redis.exceptions import ResponseError

from querist.store.connection import Scripts
from querist.store.layout import REWRITE_ATTEMPT, REWRITE_DUE, Keys

log = logging.getLogger(__name__)
# The pause between tries doubles up to this: each try costs a fork and a file, each pause keeps the text.
LONGEST_PAUSE_SECONDS = 32


class Attempt(NamedTuple):
    """A moment when no rewrite ran. Any that begins later leaves out what was deleted until then."""

    deletions: int
    server: str  # Redis's `run_id`: its count of rewrites starts again with each run
    rewrites: int  # begun before this moment
    second: int  # on Redis's clock


def ask_for_rewrite(redis: Any) -> None:
    redis.incr(REWRITE_DUE)


def purge(redis: Any) -> None:
    """Start a rewrite if one is due, without waiting for it. Any process may call this every few seconds.

    Deletions stay due until a later call sees that a rewrite which covers them has ended well.
    """
    due, recorded = redis.mget(REWRITE_DUE, REWRITE_ATTEMPT)
    if not due:
        return
    info = redis.info("server", "persistence")
    if info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]:
        return
    now = Attempt(int(due), info["run_id"], info["aof_rewrites"], info["server_time_usec"] // 10**6)
    last, done = Attempt(*orjson.loads(recorded)) if recorded else None, 0
    if not info["aof_enabled"]:  # there is no such file, and a rewrite would make one
        done = now.deletions
    elif last and last.server == now.server:
        ok, failures = info["aof_last_bgrewrite_status"] == "ok", info["aof_rewrites_consecutive_failures"]
        if ok and now.rewrites > last.rewrites:
            done = last.deletions
        elif now.second < last.second + min(2**failures, LONGEST_PAUSE_SECONDS):
            return
        elif not ok:
            log.warning("Redis failed to rewrite its append-only file, which still holds deleted text.")
    left = now.deletions - done
    attempt = orjson.dumps(list(now._replace(deletions=left))) if left > 0 else ""
    if Scripts(redis)("purge", Keys(""), recorded or "", done, attempt) and attempt:
        try:
            redis.bgrewriteaof()
        except ResponseError as error:  # where the command is disabled, Redis's own next rewrite counts
            _warn_of_refusal(str(error))


@ttl_cache(ttl=60)  # once a minute, though the attempts come every few seconds
def _warn_of_refusal(reason: str) -> None:
    log.warning("Deleted text stays on disk for now, because Redis refused BGREWRITEAOF: %s", reason)
