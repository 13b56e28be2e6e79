"""Finding pool documents by their words and their labels."""

import asyncio
from dataclasses import dataclass
from time import monotonic

import numpy as np
import orjson

from querist.features import signatures
from querist.features.arrays import Ids, Mask
from querist.features.signatures import BLOCK, SLICE_BYTES
from querist.schemas.documents import Filters
from querist.store import documents
from querist.store.lease import Lease
from querist.store.records import Stored, read_votes
from querist.store.store import Session, Store
from querist.store.weights import vote_weights
from querist.store.worker_store import WorkerStore

PAGE = 500  # documents that are read at a time
SEARCH_SECONDS = 2  # then the caller is told where to go on
MOST_RUNS = 16  # of a search that are looked up: more rules out more texts, and takes longer
BLOCKS_A_READ = 128


@dataclass(frozen=True)
class Search:
    store: Store
    session: Session
    filters: Filters
    reader: str | None  # an annotator, who sees only their own labels

    async def page(self, among: Ids | None, after: int, limit: int) -> tuple[list[Stored], int | None]:
        """The matches from place `after` on, and the place to go on from. `among` picks and orders rows."""
        deadline, size = (
            monotonic() + SEARCH_SECONDS,
            int(await self.store.redis.hget(self.session.keys.session, "rows") or 0),
        )
        rows = np.arange(size) if among is None else among
        places = after + np.flatnonzero((await self._candidates(size))[rows[after:]])
        found: list[int] = []
        start, step = 0, min(limit, PAGE)
        while start < len(places) and len(found) < limit and monotonic() < deadline:
            part = places[start : start + step]
            found += part[await self._matching(rows[part].tolist())].tolist()
            start, step = start + len(part), PAGE
        found, left = found[:limit], places[start:]
        if len(found) == limit:
            left = places[places > found[-1]]
        stored = await documents.read(self.store, self.session, rows[found].tolist(), self.reader)
        return stored, int(left[0]) if len(left) else None

    async def _candidates(self, size: int) -> Mask:
        """By row: whether it may match."""
        filters, keys, may = self.filters, self.session.keys, np.ones(size, np.bool_)
        if filters.labelled or filters.skipped or filters.label or filters.annotator:
            answered = np.array(await self.store.redis.hkeys(keys.votes), np.int64)
            may = np.isin(np.arange(size), answered)
        runs = signatures.runs(filters.search.split())[:MOST_RUNS]
        for first in range(0, size // BLOCK if runs else 0, BLOCKS_A_READ):
            count = min(BLOCKS_A_READ, size // BLOCK - first)
            read = await self.store.script("search", keys, first, count, SLICE_BYTES, *runs)
            slices = np.frombuffer(read, np.uint8).reshape(-1, len(runs), SLICE_BYTES)
            passed = np.unpackbits(np.bitwise_and.reduce(slices, axis=1)).astype(np.bool_)
            may[first * BLOCK : first * BLOCK + len(passed)] &= passed
        return may

    async def _matching(self, rows: list[int]) -> Mask:
        keys, filters = self.session.keys, self.filters
        batch = (
            self.store.redis.pipeline(transaction=False).hmget(keys.documents, rows).hmget(keys.votes, rows)
        )
        pairs = zip(*await batch.execute(), strict=True)
        words, definition = filters.search.casefold().split(), self.session.definition
        by_label = {filters.labelled, filters.skipped, filters.label, filters.annotator} != {None}
        wanted = filters.label and definition.position(filters.label)
        weights = await vote_weights(self.store, self.session) if filters.label else None

        def has_words(stored: bytes) -> bool:
            text = _searched(orjson.loads(stored)).casefold() if words else ""
            return all(word in text for word in words)

        def has_label(stored: bytes | None) -> bool:
            votes = read_votes(stored, definition)
            skipped = bool(votes.skips)
            if name := self.reader or filters.annotator:
                skipped, votes = name in votes.skips, votes.own(name)
            verdict = votes.verdict(definition.settings.multi_label, weights)
            if filters.skipped not in (None, skipped and not verdict):
                return False
            if not verdict:
                return not (filters.labelled or filters.label or (filters.annotator and not filters.skipped))
            return filters.labelled is not False and (not filters.label or wanted in verdict.classes)

        def check() -> Mask:
            return np.array(
                [
                    bool(text) and has_words(text) and (not by_label or has_label(votes))
                    for text, votes in pairs
                ]
            )

        return await asyncio.to_thread(check)


def _searched(document: Stored) -> str:
    """A document's text, and the keywords that a reference has in its metadata."""
    keywords = (document.get("metadata") or {}).get("keywords") or []
    return "\n".join(map(str, [document["text"], *(keywords if isinstance(keywords, list) else [keywords])]))


def index_next_block(store: WorkerStore, session: str, lease: Lease) -> None:
    """Store the signatures of one more block of pool rows, and queue a task for the next."""
    if (block := store.script("index", lease.keys, lease.token)) is not None:
        rows = range(block * BLOCK, (block + 1) * BLOCK)
        stored = store.documents(session, rows)
        texts = [_searched(stored[row]) if row in stored else "" for row in rows]
        store.script("index", lease.keys, lease.token, block, signatures.block_of(texts))
