"""Documents that `keep` adds to the pool, which rounds ask about early."""

import asyncio
from collections.abc import Sequence

from querist.sessions.documents import Document, digest
from querist.sessions.uploads import check, comparable, text_checksum
from querist.store import documents, texts, uploads
from querist.store.store import Session, Store

PAGE = 1_000


async def keep(store: Store, session: Session, given: Sequence[Document]) -> tuple[list[str], int]:
    """Each document's id, and how many were new. A text that the session has already is not added again."""
    definition, known = session.definition, await _ids_by_text(store, session, given)
    ids = [known.get(comparable(each.text)) or digest(each.content()) for each in given]
    new = [(place, each, None) for place, each in enumerate(given) if comparable(each.text) not in known]
    settings, vectors = definition.settings, definition.recipe.featurizer.vectors
    upload = await asyncio.to_thread(check, new, settings.class_names, settings.multi_label, vectors)
    added = await uploads.add(store, session, upload)
    for start in range(0, len(ids), PAGE):
        await store.script("keep", session.keys, *ids[start : start + PAGE])
    return ids, added.added


async def _ids_by_text(store: Store, session: Session, given: Sequence[Document]) -> dict[str, str]:
    checksums = {text_checksum(each.text) for each in given if each.vector is None}
    sizes = (int(each or 0) for each in await store.redis.hmget(session.keys.session, "rows", "tests"))
    rows, found = await texts.rows_with(store, session, checksums, *sizes), []
    for start in range(0, len(rows), PAGE):
        found += await documents.with_texts(
            store, session.id, [{"row": row} for row in rows[start : start + PAGE]]
        )
    return {comparable(each["text"]): each["id"] for each in reversed(found)}
