"""Reading and deleting documents."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import orjson

from querist.store import regrouping
from querist.store.layout import Keys
from querist.store.records import Stored, embedding_field, label_fields, read_votes
from querist.store.store import Session, Store, no_document
from querist.store.weights import vote_weights

PAGE = 1_000


async def rows_of(store: Store, session: Session, ids: Sequence[str]) -> list[int]:
    entries = await store.redis.hmget(session.keys.ids, ids) if ids else []
    if None in entries:
        raise no_document(ids[entries.index(None)])
    return [int(entry.split()[0]) for entry in entries]


async def read(
    store: Store, session: Session, rows: Sequence[int], reader: str | None = None
) -> list[Stored]:
    """With `row`, `role` and the labels: if `reader` names an annotator, only theirs. Skips deleted rows."""
    if not rows:
        return []
    batch = store.redis.pipeline(transaction=False)  # a full Redis refuses even a transaction that only reads
    batch.hmget(session.keys.documents, rows).hmget(session.keys.votes, rows)
    definition, weights, found = session.definition, await vote_weights(store, session), []
    for row, stored, stored_votes in zip(rows, *await batch.execute(), strict=True):
        if stored:
            votes = read_votes(stored_votes, definition)
            labels = label_fields(votes.own(reader) if reader else votes, definition, weights)
            found.append(orjson.loads(stored) | {"row": row, "role": "pool" if row >= 0 else "test"} | labels)
    return found


async def with_texts(
    store: Store, session: str, entries: list[dict[str, Any]], characters: int | None = None
) -> list[dict[str, Any]]:
    """Each entry with its document's `id` and `text` for its `row`. Deleted documents are left out."""
    rows = [entry.pop("row") for entry in entries]
    stored = await store.redis.hmget(Keys(session).documents, rows) if rows else []
    found = ((orjson.loads(each), entry) for each, entry in zip(stored, entries, strict=True) if each)
    return [{"id": each["id"], "text": each["text"][:characters]} | entry for each, entry in found]


def with_duplicates(document: Stored) -> list[Stored]:
    """A document as `read` gives it, then each of its duplicates with the same labels."""
    duplicates = document.get("duplicates", ())
    return [document, *(document | each | {"duplicate_of": document["id"]} for each in duplicates)]


async def get(store: Store, session: Session, id: str) -> Stored:
    for document in await read(store, session, await rows_of(store, session, [id])):
        for record in with_duplicates(document):
            if record["id"] == id:
                return record
    raise no_document(id)


async def pool_ids(store: Store, session: Session) -> AsyncIterator[dict[int, str]]:
    """Pages of ids by row, in order of arrival."""
    size = int(await store.redis.hget(session.keys.session, "rows") or 0)
    for start in range(0, size, PAGE):
        rows = list(range(start, min(start + PAGE, size)))
        page = zip(rows, await store.redis.hmget(session.keys.documents, rows), strict=True)
        yield {row: orjson.loads(stored)["id"] for row, stored in page if stored}


async def open_audits(store: Store, session: Session) -> list[int]:
    """The rows that were served as audits, and have no answer yet."""
    served = await store.redis.hgetall(session.keys.served)
    return [int(row) for row, reason in served.items() if reason == b"audit"]


async def remove(store: Store, session: Session, id: str) -> None:
    """Deletes one record. If it was screened in place of others, one of those takes over."""
    if not await store.redis.hexists(session.keys.ids, id) and await regrouping.delete_blanks(
        store, session, id
    ):
        return
    text = (await get(store, session, id))["text"]
    outcome, _ = await store.run("remove", session.keys, id, embedding_field(text))
    if outcome == "joined":
        await regrouping.take_out(store, session.id, id)
