"""Adding documents, and updating and labelling those that are there: all of a request, or none."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import orjson

from querist.engine.methods import check_size
from querist.errors import Conflict, Invalid
from querist.schemas.uploads import Added
from querist.sessions import matching
from querist.sessions.documents import Layout, Vector
from querist.sessions.uploads import Checked, Entry, Names, vector_kind
from querist.sessions.votes import IMPORT
from querist.store import batches, labelling, texts
from querist.store.layout import Keys
from querist.store.store import Session, Store

PAGE = 1_000
LabelKind = Literal["label", "verified", "weak"]


@dataclass
class _Plan:
    """What add.lua is to do."""

    items: list[list[str | int]] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # of each item
    new: Counter[str] = field(default_factory=Counter)  # by role
    updated: int = 0


async def add(
    store: Store, session: Session, upload: Checked, kind: LabelKind = "label", source: str = IMPORT
) -> Added:
    has_content = any(entry.checksum is not None for entry in upload.entries)
    layout = upload.layout.model_dump_json() if upload.layout else ""
    header = upload.vectors if has_content else "-", kind, source, layout

    async def attempt(session: Session) -> Added:
        await labelling.mark_retractions(store, session)
        while True:
            await batches.wait(store, session.keys)
            plan = await _plan(store, session, upload, kind)
            outcome = await batches.write(store, session, "add", header, plan.items)
            if outcome.name != "raced":  # else another request has added or deleted one of these meanwhile
                break
        if outcome.name == "width":
            raise Invalid(
                f"These vectors are {upload.vectors}, but the session's are {outcome.details[0].decode()}."
            )
        if outcome.name == "label":
            raise Conflict(
                f"{upload.place.format(plan.entries[outcome.position].row)}: document "
                f"{plan.items[outcome.position][0]!r} already has another label. "
                "Correct it through the labels, or ignore these."
            )
        return _reply(upload, plan, *outcome.counts)

    if not upload.entries:
        return Added(empty=upload.empty, notes=upload.notes)
    return await store.within(session.id, attempt)


async def has_documents(store: Store, session: Session) -> bool:
    return bool(await store.redis.exists(session.keys.ids))


async def layouts(store: Store, keys: Keys) -> list[Layout]:
    """Of the files that the session has taken, newest first."""
    return list(map(Layout.model_validate_json, await store.redis.zrevrange(keys.layouts, 0, -1)))


async def remembered(store: Store, session: Session) -> list[Layout]:
    """The layouts to read a further file by. Documents that came without one still show what is metadata."""
    if found := await layouts(store, session.keys):
        return found
    first = filter(None, await store.redis.hmget(session.keys.documents, list(range(10))))
    names = {name: None for each in first for name in orjson.loads(each)["metadata"]}
    return [Layout(columns=list(names), text=[])] if names else []


async def check_vectors(store: Store, session: Session, vectors: Sequence[Vector]) -> None:
    """That they are of the kind that the session's documents have."""
    width = await store.redis.hget(session.keys.session, "width")
    for index, vector in enumerate(vectors if width else ()):
        if vector_kind(vector) != width.decode():
            raise Invalid(
                f"vectors.{index} is {vector_kind(vector)}, but the session's are {width.decode()}."
            )


async def _plan(store: Store, session: Session, upload: Checked, kind: LabelKind) -> _Plan:
    counters = await store.redis.hmget(session.keys.session, "rows", "tests", "pool", "test")
    rows, tests, pool, test = (int(each or 0) for each in counters)
    found: dict[str, list[int]] = {}
    if pool + test:
        ids = await _fields(store, session.keys.ids, [entry.id for entry in upload.entries])
        found = {id: [int(value.split()[0])] for id, value in ids.items()}
        if others := [
            e for e in upload.entries if e.id not in found and matching.may_match_by_text(e, upload)
        ]:
            taken, checksums = {row for (row,) in found.values()}, {entry.checksum or 0 for entry in others}
            alike = set(await texts.rows_with(store, session, checksums, rows, tests)) - taken
            candidates = await _fields(store, session.keys.documents, list(alike))
            found |= await asyncio.to_thread(
                matching.match_by_text, others, candidates, upload, len(found), pool + test
            )
    stored = await _fields(store, session.keys.documents, [row for rows in found.values() for row in rows])
    plan = await asyncio.to_thread(_decide, session, upload, kind, found, stored)
    if plan.new["pool"]:
        check_size(session.definition.settings, pool + plan.new["pool"])
    return plan


async def _fields(store: Store, key: str, names: Sequence[Any]) -> dict[Any, bytes]:
    """Those of a hash's fields that exist, read in short steps."""
    found: dict[Any, bytes] = {}
    for start in range(0, len(names), PAGE):
        page = names[start : start + PAGE]
        found |= (pair for pair in zip(page, await store.redis.hmget(key, page), strict=True) if pair[1])
    return found


def _decide(
    session: Session, upload: Checked, kind: LabelKind, found: dict[str, list[int]], stored: dict[int, bytes]
) -> _Plan:
    @cache
    def keys_of(names: Names) -> str:
        return session.definition.encode(list(names))

    plan = _Plan()
    for entry in upload.entries:
        labels = entry.labels
        if kind == "weak" and len(labels) > 1:  # a source has one say
            labels = [Counter(reversed(labels)).most_common(1)[0][0]]
        keys = list(map(keys_of, labels))
        rows = [row for row in found.get(entry.id, ()) if row in stored]
        if not rows and entry.checksum is None:
            raise Invalid(
                f"{upload.place.format(entry.row)} has no text, and the session has no document {entry.id!r}."
            )
        if not rows:
            plan.new[role := entry.role or "pool"] += 1
            plan.items.append([entry.id, role, entry.stored.decode(), 0, *keys])
        for row in rows:
            sent, old = orjson.loads(entry.stored), orjson.loads(stored[row])
            if not matching.is_same(entry, sent, row, old):
                raise Conflict(
                    f"{upload.place.format(entry.row)}: the id {entry.id!r} is taken by a document with "
                    "other content. Use a new id, or delete that document."
                )
            new = matching.refreshed(old, sent, upload.layout)
            updated = int(new["metadata"] != old["metadata"])
            plan.updated += updated
            plan.items.append(
                [old["id"], str(row), "" if new == old else orjson.dumps(new).decode(), updated, *keys]
            )
        plan.entries += [entry] * (len(rows) or 1)
    return plan


def _reply(upload: Checked, plan: _Plan, labelled: int, also_updated: int, disputed: int) -> Added:
    added, notes = plan.new.total(), list(upload.notes)
    repeats = sum(entry.rows - 1 for entry in upload.entries)
    if disputed:
        notes.append(
            f"The file contradicts earlier labels ({disputed:,} in all). Review lists the disagreements, and "
            "a label that a person gave is not overruled by an unverified one."
        )
    return Added(
        added=added,
        labelled=labelled,
        updated=plan.updated,
        unchanged=len(plan.items) + repeats - added - labelled - plan.updated + also_updated,
        empty=upload.empty,
        notes=notes,
    )
