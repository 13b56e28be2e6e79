"""Finding documents by their text, through checksums that are computed when first needed."""

import asyncio
from array import array
from collections.abc import Set

import orjson

from querist.sessions.uploads import text_checksum
from querist.store.store import Session, Store

BLOCK = 1_000  # rows whose checksums share a field


async def rows_with(store: Store, session: Session, checksums: Set[int], pool: int, tests: int) -> list[int]:
    """Those of the first `pool` and `tests` rows whose text has one of the checksums, deleted or not."""
    spans = range(pool), range(-1, -1 - tests, -1)
    blocks = [span[start : start + BLOCK] for span in spans for start in range(0, len(span), BLOCK)]
    if not blocks or not checksums:
        return []
    known = await store.redis.hmget(session.keys.texts, [block[0] for block in blocks])
    sums = [array("I", packed or b"") for packed in known]
    for block, block_sums in zip(blocks, sums, strict=True):
        if missing := block[len(block_sums) :]:
            documents = await store.redis.hmget(session.keys.documents, list(missing))
            block_sums.extend(await asyncio.to_thread(_checksums, documents))
            await store.run("texts", session.keys, session.version, block[0], block_sums.tobytes())

    def find() -> list[int]:
        return [
            row
            for block, block_sums in zip(blocks, sums, strict=True)
            if not checksums.isdisjoint(block_sums)
            for row, checksum in zip(block, block_sums, strict=False)
            if checksum in checksums
        ]

    return await asyncio.to_thread(find)


def _checksums(documents: list[bytes | None]) -> list[int]:
    return [text_checksum(orjson.loads(each)["text"]) if each else 0 for each in documents]
