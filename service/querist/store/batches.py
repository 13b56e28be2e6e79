"""Writes that are stored whole or not at all, however large, without holding Redis for long.

A write of one part is one script. A larger one is a redo log: its parts are checked and staged under keys
that expire, the last part commits them all, and then they are applied one at a time. If the writer dies
before the commit, nothing is stored; if after it, whoever comes next applies the rest. Readers may see a
committed batch grow. A session has one such batch at a time. The scripts' side is lua/lib/batch.lua.
"""

import asyncio
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import orjson
from more_itertools import constrained_batches

from querist.errors import Unavailable
from querist.store.connection import RedisError
from querist.store.layout import BATCHES, Keys
from querist.store.sessions import ANY_TIME, Once
from querist.store.store import Session, Store

# The size of a part. Larger ones need fewer syncs to disk, and keep other callers waiting longer.
PART_ITEMS, PART_BYTES = 500, 2**20
PAUSE_SECONDS = 0.05  # between looks at another caller's batch

Item = Sequence[Any]  # of JSON values


class Outcome(NamedTuple):
    name: str  # "ok", "repeat" for a known idempotency key, or the script's refusal
    counts: Sequence[int] = ()  # what the script's checks counted, summed over the parts
    position: int = 0  # of the refused item
    details: Sequence[Any] = ()  # the rest of the refusal


class _Part(NamedTuple):
    start: int
    items: bytes  # a JSON list


async def write(
    store: Store,
    session: Session,
    script: str,
    header: Item,
    items: Sequence[Item],
    subject: str = "",
    once: Once = ANY_TIME,
) -> Outcome:
    """Run a script built on `batch`. A small write waits only for a batch with the same `subject`."""
    keys, token = session.keys, f"{script}:{secrets.token_hex(8)}"
    small = len(items) <= PART_ITEMS
    parts = list(_split(items)) if small else await asyncio.to_thread(lambda: list(_split(items)))
    actions = ["whole"] if len(parts) == 1 else ["begin", *["stage"] * (len(parts) - 2), "commit"]
    shared = token, session.version, *once, f"{script}:{subject}", orjson.dumps(header)
    counts, staged = list[int](), len(parts) > 1
    try:
        for action, part in zip(actions, parts, strict=True):
            while (reply := await store.run(script, keys, action, *shared, part.items))[0] == "busy":
                await give_way(store, keys, *reply[1])
            outcome, details = reply
            if outcome == "expired":
                raise Unavailable("The request stalled, and nothing of it was stored. Send it again.")
            if outcome == "repeat":
                return Outcome(outcome)
            if outcome != "ok":
                return Outcome(outcome, (), part.start + details[0], details[1:])
            counts = [a + b for a, b in zip_longest(counts, details[0], fillvalue=0)]
        staged = False
    finally:
        if staged:
            with suppress(RedisError):  # then it expires
                await store.run("batch_abort", keys, token)
    if len(parts) > 1:
        await _apply(store, keys, script, token)
    return Outcome("ok", counts)


async def wait(store: Store, keys: Keys) -> None:
    """Return when no committed batch of the session is half applied."""
    while (reply := await store.run("batch_status", keys))[0] == "busy":
        await give_way(store, keys, *reply[1])


async def finish_abandoned(store: Store) -> None:
    """Apply the rest of every batch whose writer died after committing it."""
    for id in await store.redis.smembers(BATCHES):
        keys = Keys(id.decode())
        _, abandoned = await store.run("batch_status", keys)
        if abandoned:
            await give_way(store, keys, *abandoned)


def _split(items: Sequence[Item]) -> Iterator[_Part]:
    """At least one part, even of no items."""
    start = 0
    for part in constrained_batches(map(orjson.dumps, items), PART_BYTES, PART_ITEMS, strict=False):
        yield _Part(start, b"[%b]" % b",".join(part))
        start += len(part)
    if not items:
        yield _Part(0, b"[]")


async def give_way(store: Store, keys: Keys, script: bytes = b"", token: bytes = b"") -> None:
    """Wait for another caller's batch, or apply an abandoned one, whose script and token are given."""
    if script:
        await _apply(store, keys, script.decode(), token.decode())
    else:
        await asyncio.sleep(PAUSE_SECONDS)


async def _apply(store: Store, keys: Keys, script: str, token: str) -> None:
    """Also when Redis is full: the batch is committed."""
    while await store.script(script, keys, "apply", token, allow_oom=True) == [b"more"]:
        pass
