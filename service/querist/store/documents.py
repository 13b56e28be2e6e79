"""Reading, finding and deleting documents."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from time import monotonic
from typing import Any

import orjson

from querist.store.records import Stored, embedding_field, parse_votes, settled
from querist.store.store import Session, Store, no_document

PAGE = 1_000
SEARCH_SECONDS = 2  # then the caller is told where to go on


async def rows_of(store: Store, session: Session, ids: Sequence[str]) -> list[int]:
    entries = await store.redis.hmget(session.keys.ids, ids) if ids else []
    if None in entries:
        raise no_document(ids[entries.index(None)])
    return [int(entry.split()[0]) for entry in entries]


async def read(store: Store, session: Session, rows: Sequence[int]) -> list[Stored]:
    """With `row`, `role`, `label` and `votes`. Deleted documents are left out."""
    if not rows:
        return []
    batch = store.redis.pipeline(transaction=False)  # a full Redis refuses even a transaction that only reads
    batch.hmget(session.keys.documents, rows).hmget(session.keys.votes, rows)
    definition, found = session.definition, []
    for row, stored, stored_votes in zip(rows, *await batch.execute(), strict=True):
        if stored:
            votes = parse_votes(stored_votes, definition)
            label = settled(votes, definition)
            found.append(
                orjson.loads(stored)
                | {
                    "row": row,
                    "role": "pool" if row >= 0 else "test",
                    "label": None if label is None else definition.name(label),
                    "votes": {
                        name: definition.name(vote) for name, vote in votes.items() if vote is not None
                    },
                }
            )
    return found


async def get(store: Store, session: Session, id: str) -> Stored:
    for document in await read(store, session, await rows_of(store, session, [id])):
        return document
    raise no_document(id)


async def search(
    store: Store, session: Session, query: str, after: int, limit: int
) -> tuple[list[Stored], int | None]:
    """Pool documents from row `after` on that hold every word, and the row to go on from."""
    words, deadline = query.casefold().split(), monotonic() + SEARCH_SECONDS
    size = int(await store.redis.hget(session.keys.session, "rows") or 0)

    def matching(rows: range, page: list[bytes | None]) -> list[int]:
        texts = (
            (row, orjson.loads(stored)["text"].casefold())
            for row, stored in zip(rows, page, strict=True)
            if stored
        )
        return [row for row, text in texts if all(word in text for word in words)]

    found: list[int] = []
    while after < size and len(found) < limit and monotonic() < deadline:
        rows = range(after, min(after + (PAGE if words else limit), size))
        page = await store.redis.hmget(session.keys.documents, list(rows))
        found = (found + await asyncio.to_thread(matching, rows, page))[:limit]
        after = found[-1] + 1 if len(found) == limit else rows.stop
    return await read(store, session, found), after if after < size else None


async def labelled(store: Store, session: Session) -> AsyncIterator[list[dict[str, Any]]]:
    """Pages of labelled pool documents, in order of arrival."""
    rows = sorted(row for row in map(int, await store.redis.hkeys(session.keys.votes)) if row >= 0)
    for start in range(0, len(rows), PAGE):
        page = await read(store, session, rows[start : start + PAGE])
        fields = "id", "text", "label", "metadata", "vector"
        yield [
            {name: each[name] for name in fields if each[name] is not None}
            for each in page
            if each["label"] is not None
        ]


async def pool_ids(store: Store, session: Session) -> AsyncIterator[dict[int, str]]:
    """Pages of ids by row, in order of arrival."""
    size = int(await store.redis.hget(session.keys.session, "rows") or 0)
    for start in range(0, size, PAGE):
        rows = list(range(start, min(start + PAGE, size)))
        page = zip(rows, await store.redis.hmget(session.keys.documents, rows), strict=True)
        yield {row: orjson.loads(stored)["id"] for row, stored in page if stored}


async def remove(store: Store, session: Session, id: str) -> None:
    text = (await get(store, session, id))["text"]
    _, (summoned,) = await store.run("remove", session.keys, id, embedding_field(text))
    if summoned:
        store.wake("rounds", session.id)
