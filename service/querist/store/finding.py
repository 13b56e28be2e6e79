"""Finding what a session already has of an upload: by id, by text, and for references by their fields."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from querist.sessions.census import Census, Row, content_of, rows_of
from querist.sessions.documents import Layout, is_hash
from querist.sessions.duplicates import records_in
from querist.sessions.matching import Doubtful, Matches, match_references, match_rows
from querist.sessions.references import Reference, holds_references
from querist.sessions.uploads import Checked, Entry
from querist.store import texts
from querist.store.layout import Keys
from querist.store.records import Stored
from querist.store.store import Session, Store

PAGE = 1_000


class Match(NamedTuple):
    """A stored record that an entry of the upload stands for."""

    row: int
    id: str
    positions: dict[str, str] | None = None  # its rows -> the entry's; None if the entry stands for it whole


@dataclass
class Found:
    """Entries go by their id, and rows without text by their key."""

    matches: dict[str, list[Match]] = field(default_factory=dict)
    ids: dict[str, int] = field(default_factory=dict)  # those of the upload's that are in use -> their row
    blanks: dict[str, Stored] = field(default_factory=dict)  # the session's rows without text
    same_blanks: dict[str, str | None] = field(default_factory=dict)  # sent -> stored; None if it has a text
    filled: dict[str, str] = field(default_factory=dict)  # entry -> the stored row that it brings a text for
    doubtful: list[str] = field(default_factory=list)  # the entry of each row in doubt
    references: list[tuple[int, Reference]] = field(default_factory=list)  # the pool's, with their rows
    documents: dict[int, bytes] = field(default_factory=dict)  # by row, of the matches


async def find(store: Store, session: Session, upload: Checked, doubtful: Doubtful | None) -> Found:
    keys, found = session.keys, Found()
    if await store.redis.exists(keys.ids):
        ids = [entry.id for entry in upload.entries] + [each["id"] for each in upload.blanks.values()]
        found.ids = {id: int(row.split()[0]) for id, row in (await fields(store, keys.ids, ids)).items()}
    if upload.layout:
        found.blanks = await blanks(store, keys)
    for entry in upload.entries:
        if entry.id in found.ids and (entry.own_id or not upload.layout):
            found.matches[entry.id] = [Match(found.ids[entry.id], entry.id)]
    await _match_blanks_by_id(store, keys, upload, found)
    known = found.matches.keys() | found.filled.keys()
    others = [entry for entry in upload.entries if entry.id not in known and entry.checksum is not None]
    if not upload.layout:  # a document sent as JSON is a new one, unless it has a label and no id
        others = [entry for entry in others if entry.labels and not entry.own_id]
    of_references = bool(upload.layout and holds_references(upload.layout))
    alike = {} if of_references else await _alike(store, session, others)
    if alike and _only_labels(upload):
        await asyncio.to_thread(_match_labels, others, alike, upload, found)
        others = [entry for entry in others if entry.id not in found.matches]
    if upload.layout and (
        _may_match(others, alike, found, of_references) or _has_other_blanks(upload, found)
    ):
        await _match_rows(store, session, upload, others, found, doubtful)
    rows = {match.row for matches in found.matches.values() for match in matches}
    found.documents = await fields(store, keys.documents, list(rows))
    return found


async def fields(store: Store, key: str, names: Sequence[Any]) -> dict[Any, bytes]:
    """Those of a hash's fields that exist, read in short steps."""
    found: dict[Any, bytes] = {}
    for start in range(0, len(names), PAGE):
        page = names[start : start + PAGE]
        found |= (pair for pair in zip(page, await store.redis.hmget(key, page), strict=True) if pair[1])
    return found


async def blanks(store: Store, keys: Keys) -> dict[str, Stored]:
    """The rows without text, by their key."""
    stored = store.redis.hscan_iter(keys.blanks, count=PAGE)
    return {key.decode(): orjson.loads(record) async for key, record in stored}


async def layouts(store: Store, keys: Keys) -> list[Layout]:
    """Of the files that the session has taken, newest first."""
    return list(map(Layout.model_validate_json, await store.redis.zrevrange(keys.layouts, 0, -1)))


async def file_names(store: Store, keys: Keys) -> dict[str, str]:
    """By checksum."""
    return {
        file.decode(): name.decode() async for file, name in store.redis.hscan_iter(keys.files, count=PAGE)
    }


async def visit_documents(store: Store, keys: Keys, visit: Callable[[int, Stored], None]) -> None:
    """Calls `visit`, in a thread, with the row and the content of each pool document, then each test one."""

    def take(page: dict[int, bytes]) -> None:
        for row, stored in page.items():
            visit(row, orjson.loads(stored))

    pool, tests = (int(each or 0) for each in await store.redis.hmget(keys.session, "rows", "tests"))
    for span in range(pool), range(-1, -1 - tests, -1):
        for start in range(0, len(span), PAGE):
            await asyncio.to_thread(
                take, await fields(store, keys.documents, list(span[start : start + PAGE]))
            )


def _file_of(record: Stored) -> str:
    return str((record.get("placement") or {}).get("file", ""))


async def _match_blanks_by_id(store: Store, keys: Keys, upload: Checked, found: Found) -> None:
    """Within one file, rows that share an id are still rows of their own."""
    earlier = {each["id"]: key for key, each in found.blanks.items() if _file_of(each) != upload.file}
    earlier.pop("", None)
    for entry in upload.entries if earlier else ():
        if entry.id in earlier and entry.id not in found.ids and entry.checksum is not None:
            found.filled[entry.id] = earlier.pop(entry.id)
    rows = {id: found.ids[id] for each in upload.blanks.values() if (id := each["id"]) in found.ids}
    documents = await fields(store, keys.documents, list(rows.values()))
    files = {id: _file_of(orjson.loads(documents[row])) for id, row in rows.items() if row in documents}
    for key, blank in upload.blanks.items():
        if key in found.blanks:
            found.same_blanks[key] = key
        elif blank["id"] in earlier:
            found.same_blanks[key] = earlier.pop(blank["id"])
        elif blank["id"] in files and files[blank["id"]] != upload.file:
            found.same_blanks[key] = None


async def _alike(store: Store, session: Session, entries: list[Entry]) -> dict[int, bytes]:
    """By row, the documents that may have one of the entries' texts."""
    if not entries:
        return {}
    sizes = (int(each or 0) for each in await store.redis.hmget(session.keys.session, "rows", "tests"))
    rows = await texts.rows_with(store, session, {entry.checksum or 0 for entry in entries}, *sizes)
    return await fields(store, session.keys.documents, rows)


def _only_labels(upload: Checked) -> bool:
    if not (layout := upload.layout):
        return True
    has_metadata = (orjson.loads(entry.stored)["metadata"] for entry in upload.entries)
    return bool(layout.labels) and not layout.id and not any(has_metadata)


def _match_labels(entries: list[Entry], alike: dict[int, bytes], upload: Checked, found: Found) -> None:
    """A text with only a label gives that label to every document with the text.

    If those have no other cells either, a file's rows may be further rows of the same table.
    """
    by_content = defaultdict(list)
    for row, stored in alike.items():
        document = orjson.loads(stored)
        by_content[content_of(document)].append((row, document))
    for entry in entries:
        sent = orjson.loads(entry.stored)
        same = [
            (row, document)
            for row, document in by_content.get(content_of(sent), ())
            if entry.fits(row) and sent["metadata"] in ({}, document["metadata"])
        ]
        if any(not upload.layout or each["metadata"] or not is_hash(each["id"]) for _, each in same):
            found.matches[entry.id] = [Match(row, document["id"]) for row, document in same]


def _may_match(entries: list[Entry], alike: dict[int, bytes], found: Found, of_references: bool) -> bool:
    """Whether a pass over all the session's documents is needed."""
    if not entries or of_references or any(entry.id in found.ids for entry in entries):
        return bool(entries)
    if not all(entry.own_id for entry in entries):
        return bool(alike)
    return any(is_hash(orjson.loads(each)["id"]) for each in alike.values())


def _has_other_blanks(upload: Checked, found: Found) -> bool:
    unknown = any(not each["id"] for key, each in upload.blanks.items() if key not in found.same_blanks)
    return unknown and any(_file_of(each) != upload.file for each in found.blanks.values())


async def _match_rows(
    store: Store,
    session: Session,
    upload: Checked,
    entries: list[Entry],
    found: Found,
    doubtful: Doubtful | None,
) -> None:
    layout = upload.layout
    assert layout
    of_references, by_role = holds_references(layout), any(entry.role for entry in entries)
    known = {each.key: each for each in await layouts(store, session.keys)}
    with_references = {key for key, each in known.items() if of_references and holds_references(each)}
    matched = {match.id for matches in found.matches.values() for match in matches}

    def begin() -> Census:
        sent = [
            row
            for entry in entries
            for row in rows_of(entry.id, None, orjson.loads(entry.stored), layout, entry.role == "test")
        ]
        for key, blank in upload.blanks.items():
            sent += () if blank["id"] else rows_of(key, None, blank, layout, False)
        used = {*layout.text, *layout.labels, *layout.vector}
        sent.sort(key=lambda row: row.position)
        census, taken = (
            Census(sent, [name for name in layout.columns if name not in used]),
            set(found.filled.values()),
        )
        for key, blank in found.blanks.items():
            for row in (
                ()
                if key in taken
                else rows_of(key, None, blank, known.get(blank["placement"]["layout"]), False)
            ):
                census.add(row)
        return census

    def visit(pool_row: int, document: Stored) -> None:
        for record in records_in(document):
            key = (record.get("placement") or {}).get("layout", "")
            if key in with_references and pool_row >= 0:
                found.references.append((pool_row, Reference.of(record)))
            if record["id"] not in matched:
                for row in rows_of(record["id"], pool_row, record, known.get(key), by_role and pool_row < 0):
                    census.add(row)

    def end() -> None:
        if of_references:
            _note(match_references(census, bool(layout.labels)), found)
        else:
            _note(match_rows(census, doubtful), found)

    census = await asyncio.to_thread(begin)
    await visit_documents(store, session.keys, visit)
    await asyncio.to_thread(end)


def _note(matches: Matches, found: Found) -> None:
    """A row without text that is in doubt is simply added, since nobody is asked about it."""
    positions: dict[tuple[str, Row], dict[str, str]] = {}
    firsts: dict[tuple[str, str], Row] = {}
    for sent, stored in matches.pairs.items():
        if not sent.content:
            found.same_blanks[sent.id] = None if stored.content else stored.id
        elif stored.pool_row is None:
            found.filled[sent.id] = stored.id
        else:
            first = firsts.setdefault((sent.id, stored.id), stored)
            positions.setdefault((sent.id, first), {})[str(stored.position)] = str(sent.position)
    for (id, stored), paired in positions.items():
        assert stored.pool_row is not None
        found.matches.setdefault(id, []).append(Match(stored.pool_row, stored.id, paired))
    found.doubtful = [row.id for row in matches.doubtful if row.content]
