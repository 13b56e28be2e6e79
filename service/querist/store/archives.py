"""Backing a session up while it serves, and restoring one whole or not at all."""

import asyncio
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import orjson
from more_itertools import chunked

from querist.engine.methods import check_size
from querist.errors import Conflict, NotFound, Unavailable
from querist.formats.archive import (
    Blank,
    Certified,
    Event,
    Header,
    Kept,
    Model,
    ModelPiece,
    Reader,
    Record,
    Row,
    Sent,
    Served,
    StoredRecord,
    Usage,
    Writer,
    damaged,
    line,
    row_line,
)
from querist.sessions.documents import BlankRow
from querist.sessions.duplicates import lines_of, paper_of, records_in
from querist.sessions.uploads import stored_form, vector_kind
from querist.store import batches, finding, llm_archive, models
from querist.store.connection import RedisError, flat
from querist.store.endpoints import RESTORED
from querist.store.labelling import with_notes
from querist.store.layout import Keys
from querist.store.records import Entry, Stored, parse_definition, script_answer
from querist.store.rounds import rows_in
from querist.store.sessions import definition_fields
from querist.store.status import parse_encoders
from querist.store.store import Store, no_session

PAGE = 1_000
DRAFT_MILLISECONDS = 120_000  # that the keys of a restore outlive its last write


async def back_up(store: Store, id: str) -> AsyncIterator[bytes]:
    """The session as it was at the start, less any document that is deleted before its turn."""
    writer = Writer()
    async for lines in _lines(store, id):
        yield await asyncio.to_thread(writer.write, lines)
    yield writer.close()


async def _lines(store: Store, id: str) -> AsyncIterator[list[bytes]]:
    keys = Keys(id)
    regroups = await store.redis.hget(keys.session, "regroups")
    while not (snapshot := await store.script("snapshot", keys)):
        await batches.wait(store, keys)
    fields, seq, served, kept, saved, certificate = snapshot
    origin, definition, width, queried, encoders, *counts = fields
    if definition is None:
        raise no_session(id)
    rows, tests, fitted, versions = (int(count or 0) for count in counts)
    header = Header(
        id=id,
        definition=parse_definition(definition),
        width=(width or b"").decode(),
        fitted=fitted,
        queried=bool(queried),
        encoders=parse_encoders(encoders),
        layouts=await finding.layouts(store, keys),
        files=await finding.file_names(store, keys),
        versions=versions,
    )
    yield [line(header)]
    for blanks in chunked((await finding.blanks(store, keys)).values(), PAGE):
        yield [line(_blank(each)) for each in blanks]

    gone: set[int] = set()
    for span in (range(rows), range(-1, -1 - tests, -1)):
        for start in range(0, len(span), PAGE):
            page = list(span[start : start + PAGE])
            documents = dict(zip(page, await store.redis.hmget(keys.documents, page), strict=True))
            gone.update(row for row, document in documents.items() if not document)
            yield [row_line(*each) for each in documents.items()]
    if await store.redis.hget(keys.session, "regroups") != regroups:  # a record may have changed rows
        raise Conflict(f"Duplicates of session {id!r} were changed during its backup. Start it again.")

    async for entries in _log(store, keys, 0, seq):
        yield [line(Event(**entry._asdict())) for entry in entries]
    async for entries in _log(store, keys, seq, await store.redis.llen(keys.log)):
        deletions = [entry for entry in entries if entry.kind == "delete" and entry.row in gone]
        yield [line(Event(**each._replace(step=step)._asdict())) for step, each in enumerate(deletions, seq)]
        seq += len(deletions)

    state: list[Served | Kept] = [Served(row=row, reason=reason) for row, reason in _pairs(served)]
    state += [Kept(row=row) for row in rows_in(kept or b"").tolist()]
    yield [line(each) for each in state if each.row not in gone]
    async for sent in llm_archive.sent(store, keys):
        yield [line(each) for each in sent if each.row < rows and each.row not in gone]
    yield [line(each) for each in await llm_archive.usage(store, keys)]
    if certificate:
        yield [line(Certified(content=b64encode(certificate)))]
    try:
        for version, stored in _pairs(saved):
            record = models.parse(int(version), stored)
            yield [line(Model(record=record))]
            async for piece in models.pieces(store, keys, record, record.size):
                yield [line(ModelPiece(version=record.version, content=b64encode(piece)))]
    except NotFound:
        raise Conflict(
            f"A saved model of session {id!r} was deleted during its backup. Start it again."
        ) from None
    if await store.redis.hget(keys.session, "origin") != origin:
        raise Conflict(f"Session {id!r} was deleted during its backup.")


def _blank(stored: Stored) -> Blank:
    content = BlankRow(id=stored["id"], metadata=stored["metadata"], placement=stored["placement"])
    return Blank(arrived=stored["arrived"], content=content)


async def _log(store: Store, keys: Keys, start: int, stop: int) -> AsyncIterator[list[Entry]]:
    for first in range(start, stop, PAGE):
        lines = await store.redis.lrange(keys.log, first, min(first + PAGE, stop) - 1)
        yield await with_notes(store, keys, list(map(Entry.parse, lines)), first)


def _pairs(reply: list[Any]) -> list[tuple[Any, Any]]:
    return sorted(zip(reply[::2], reply[1::2], strict=True))


async def restore(store: Store, packed: AsyncIterator[bytes], name: Callable[[str], str]) -> str:
    """Returns the new session's id, which `name` gives for the id in the archive."""
    reader, draft, id = Reader(), Draft(store), None
    try:
        async for piece in packed:
            batches = reader.read(piece)
            while (records := await asyncio.to_thread(next, batches, None)) is not None:
                assert reader.header
                if not id:
                    id = name(reader.header.id)
                    check_size(reader.header.definition.settings, 0)  # also refuses unknown methods
                    if await store.redis.exists(Keys(id).session):
                        raise _taken(id)
                await draft.add(reader.header, records)
        header = reader.close()
        assert id
        await draft.install(id, header, reader.rows, reader.tests)
        return id
    finally:
        with suppress(RedisError):  # then it expires
            await draft.discard()


def _taken(id: str) -> Conflict:
    return Conflict(f"Session {id!r} exists. Restore under another id, or delete it first.")


class Draft:
    """A session under a name that no call can reach, in keys that expire unless they are installed."""

    def __init__(self, store: Store) -> None:
        self._store, self._keys, self._parts = store, Keys(f"restoring.{secrets.token_hex(8)}"), 0

    async def add(self, header: Header, records: list[Record]) -> None:
        await self._write(header, await asyncio.to_thread(_arguments, header, records))

    async def _write(self, header: Header, arguments: list[Any]) -> None:
        await self._run(
            "restore", self._keys, DRAFT_MILLISECONDS, header.definition.settings.seed, *arguments
        )
        self._parts += 1

    async def install(self, id: str, header: Header, rows: int, tests: int) -> None:
        check_size(
            header.definition.settings, int(await self._store.redis.hget(self._keys.session, "pool") or 0)
        )
        if header.layouts:
            listed = [
                part
                for age, each in enumerate(header.layouts)
                for part in ("layout", -age, each.model_dump_json())
            ]
            await self._write(header, listed)
        for names in chunked(header.files.items(), PAGE):
            await self._write(header, [part for each in names for part in ("file", *each)])
        settings = header.definition.settings.model_copy(update={"llm": None})  # until an admin sets it again
        fields = definition_fields(header.definition.model_copy(update={"settings": settings})) | {
            "origin": secrets.token_hex(8),
            "rows": rows,
            "tests": tests,
            "fit_to": header.fitted,
            "versions": header.versions,
            RESTORED: 1,
            "encoders": "\n".join(header.encoders),
        }
        fields |= {"width": header.width} if rows + tests else {}
        fields |= {"serial": 0} if header.queried else {}
        await self._run("install", Keys(id), self._keys.prefix, *flat(fields))

    async def discard(self) -> None:
        await self._store.script("drop", self._keys, *self._keys.all())

    async def _run(self, script: str, keys: Keys, *arguments: Any) -> list[Any]:
        outcome, details = await self._store.run(script, keys, self._parts, *arguments)
        if outcome == "exists":
            raise _taken(details[0].decode())
        if outcome == "twice":
            raise damaged(f"the id {details[0].decode()!r} is there twice")
        if outcome == "expired":
            raise Unavailable("The upload stalled, and what had come of it was dropped. Send it again.")
        return details


def _arguments(header: Header, records: list[Record]) -> list[Any]:
    """Each record as `restore.lua` takes it: its type and its row, then the rest."""
    arguments: list[Any] = []
    for record in records:
        if isinstance(record, Row):
            arguments += _document(header, record)
        elif isinstance(record, Blank):
            stored = record.content.stored() | {"arrived": record.arrived}
            arguments += record.type, record.content.key, orjson.dumps(stored)
        elif isinstance(record, Event):
            arguments += event_arguments(record)
        elif isinstance(record, Model):
            arguments += record.type, record.record.version, record.record.model_dump_json()
        elif isinstance(record, ModelPiece):
            arguments += record.type, record.version, record.content
        elif isinstance(record, Sent | Usage):
            arguments += llm_archive.arguments(record)
        elif isinstance(record, Certified):
            arguments += record.type, record.content
        elif isinstance(record, Kept):
            arguments += record.type, record.row
        else:
            arguments += record.type, record.row, record.reason
    return arguments


def event_arguments(event: Event) -> list[Any]:
    answer = orjson.dumps(script_answer(event.kind, event.classes, event.confidence, event.note))
    return [
        "event",
        event.row,
        event.step,
        event.id,
        event.annotator,
        answer,
        event.milliseconds,
        event.reason,
    ]


def _document(header: Header, row: Row) -> list[Any]:
    if not (document := row.document):
        return []

    def stored(record: StoredRecord) -> Stored:
        kind = vector_kind(record.vector)
        if kind != header.width or bool(kind) != header.definition.recipe.featurizer.vectors:
            raise damaged(
                f"the vector of row {row.row} is {kind or 'missing'}, which does not fit the session"
            )
        fields: Stored = orjson.loads(stored_form(record.id, record, record.placement))
        return fields | record.model_dump(include={"arrived", "apart"}, exclude_defaults=True)

    paper = paper_of(list(map(stored, [document, *document.duplicates])), document.maybe)
    ids = [record["id"] for record in records_in(paper)]
    return [row.type, row.row, orjson.dumps(ids), orjson.dumps(paper), lines_of(paper)]
