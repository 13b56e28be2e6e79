"""Adding documents, and updating and labelling those that are there: all of a request, or none."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import orjson

from querist.engine.methods import check_size
from querist.errors import Conflict, Invalid
from querist.schemas.uploads import Added
from querist.sessions import matching
from querist.sessions.documents import Layout, Vector
from querist.sessions.uploads import Checked, Entry, Names, vector_kind
from querist.sessions.votes import IMPORT, Classes, UploadKind
from querist.store import batches, texts
from querist.store.layout import Keys
from querist.store.records import own_events, read_votes, script_answer
from querist.store.store import Session, Store

PAGE = 1_000


@dataclass
class _Plan:
    """What add.lua is to do, and the counts for the reply."""

    kind: UploadKind
    source: str
    items: list[list[Any]] = field(default_factory=list)
    new: Counter[str] = field(default_factory=Counter)  # by role
    labelled: int = 0
    updated: int = 0
    unchanged: int = 0
    disputed: int = 0


async def add(
    store: Store, session: Session, upload: Checked, kind: UploadKind = "import", source: str = IMPORT
) -> Added:
    has_content = any(entry.checksum is not None for entry in upload.entries)
    layout = upload.layout.model_dump_json() if upload.layout else ""
    header = upload.vectors if has_content else "-", kind, source, layout

    async def attempt(session: Session) -> Added:
        while True:
            await batches.wait(store, session.keys)
            plan = await _plan(store, session, upload, _Plan(kind, source))
            outcome = await batches.write(store, session, "add", header, plan.items)
            if outcome.name != "raced":  # else another request has added, labelled or deleted one of these
                break
        if outcome.name == "width":
            raise Invalid(
                f"These vectors are {upload.vectors}, but the session's are {outcome.details[0].decode()}."
            )
        return _reply(upload, plan)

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


async def _plan(store: Store, session: Session, upload: Checked, plan: _Plan) -> _Plan:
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
    votes = await _fields(
        store, session.keys.votes, [row for e in upload.entries if e.labels for row in found.get(e.id, ())]
    )
    await asyncio.to_thread(_decide, session, upload, plan, found, stored, votes)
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
    session: Session,
    upload: Checked,
    plan: _Plan,
    found: dict[str, list[int]],
    stored: dict[int, bytes],
    stored_votes: dict[int, bytes],
) -> None:
    definition = session.definition

    @cache
    def classes_of(names: Names) -> Classes:
        return definition.decode(definition.encode(list(names)))

    @cache
    def keys_of(classes: Classes) -> str:
        return definition.encode(definition.name(classes))

    def answers(entry: Entry, labels: list[Classes]) -> list[Any]:
        return [script_answer(plan.kind, keys_of(label), entry.confidence) for label in labels]

    def news(entry: Entry, labels: list[Classes], id: str, row: int) -> list[Any]:
        """How many labels this source has given a stored document, then the new ones."""
        votes = read_votes(stored_votes.get(row), definition)
        labels = votes.news_in(plan.kind, plan.source, labels, entry.confidence)
        if plan.kind != "weak" and any(map(votes.is_contradicted_by, labels)):
            if not upload.layout:
                raise Conflict(
                    f"{upload.place.format(entry.row)}: document {id!r} already has another label. "
                    "Correct it through the labels, or ignore these."
                )
            plan.disputed += 1
        events = own_events(stored_votes.get(row)) if labels else []
        given = sum((event.kind, event.annotator) == (plan.kind, plan.source) for event in events)
        return [given, *answers(entry, labels)]

    for entry in upload.entries:
        labels = list(map(classes_of, entry.labels))
        if plan.kind == "weak" and len(labels) > 1:  # a source has one say
            labels = [Counter(reversed(labels)).most_common(1)[0][0]]
        rows = [row for row in found.get(entry.id, ()) if row in stored]
        if not rows and entry.checksum is None:
            raise Invalid(
                f"{upload.place.format(entry.row)} has no text, and the session has no document {entry.id!r}."
            )
        if not rows:
            plan.new[role := entry.role or "pool"] += 1
            plan.items.append([entry.id, role, entry.stored.decode(), 0, *answers(entry, labels)])
        for row in rows:
            sent, old = orjson.loads(entry.stored), orjson.loads(stored[row])
            if not matching.is_same(entry, sent, row, old):
                raise Conflict(
                    f"{upload.place.format(entry.row)}: the id {entry.id!r} is taken by a document with "
                    "other content. Use a new id, or delete that document."
                )
            new = matching.refreshed(old, sent, upload.layout)
            given, *added = news(entry, labels, old["id"], row)
            updated = new["metadata"] != old["metadata"]
            plan.labelled += bool(added)
            plan.updated += updated
            plan.unchanged += not (added or updated)
            content = "" if new == old else orjson.dumps(new).decode()
            plan.items.append([old["id"], str(row), content, given, *added])


def _reply(upload: Checked, plan: _Plan) -> Added:
    notes = list(upload.notes)
    repeats = sum(entry.rows - 1 for entry in upload.entries)
    if plan.disputed:
        notes.append(
            f"The file contradicts earlier labels ({plan.disputed:,} in all). Review lists the "
            "disagreements, and a label that a person gave is not overruled by an unverified one."
        )
    return Added(
        added=plan.new.total(),
        labelled=plan.labelled,
        updated=plan.updated,
        unchanged=plan.unchanged + repeats,
        empty=upload.empty,
        notes=notes,
    )
