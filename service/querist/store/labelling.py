"""Queries out, answers in, and the log of them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson

from querist.engine.definition import Definition
from querist.engine.predictions import as_predictions
from querist.errors import Invalid
from querist.sessions.documents import Label
from querist.sessions.team import CHECK, CHECK_REASONS
from querist.sessions.votes import IMPORT, ORIGINS, EventKind, Votes, is_reserved
from querist.store import batches
from querist.store.connection import RedisError
from querist.store.documents import rows_of
from querist.store.layout import Keys
from querist.store.records import Entry, own_events, read_votes, script_answer
from querist.store.sessions import ANY_TIME, Once
from querist.store.store import Session, Store, no_document
from querist.store.weights import vote_weights

PAGE = 1_000  # leases, log entries or votes that one Redis command handles
LISTED_SECONDS = 7 * 86_400  # for which a label on a document of the review list counts as its review


class Answer(NamedTuple):
    id: str
    kind: EventKind
    label: Label | None = None
    confidence: float | None = None  # of a weak label
    note: str | None = None


class Leased(NamedTuple):
    queries: list[dict[str, Any]]
    fresh: bool
    empty_because: str | None


class NotYet(NamedTuple):
    seq: int  # the log length that the ranking must cover
    next_expiry: float | None  # seconds until a lease ends


async def lease(
    store: Store, id: str, annotator: str, count: int, *, seq: int = -1, patient: bool = False
) -> Leased | NotYet:
    """Only a `patient` caller is told to come back."""

    async def attempt(session: Session) -> Leased | NotYet:
        queries: list[dict[str, Any]] = []
        outcome, covered, all_fresh = "again", seq, True
        while outcome == "again":
            outcome, (covered, *details) = await store.run(
                "lease", session.keys, session.version, annotator, count, len(queries), covered, int(patient)
            )
            if outcome == "wait":
                return NotYet(covered, None if details[0] < 0 else details[0] / 1000)
            fresh, because, *picks = details
            all_fresh &= bool(fresh)
            queries += (_query(session.definition, *pick) for pick in picks)
        return Leased(queries, all_fresh, because.decode() or None)

    _check_annotator(annotator)
    return await store.within(id, attempt)


def _query(definition: Definition, stored: bytes, reason: bytes, packed: bytes) -> dict[str, Any]:
    document, proba = orjson.loads(stored), np.frombuffer(packed, "<f4")
    suggested = len(proba) and not np.isnan(proba[0])
    prediction = as_predictions(definition.settings, proba[None])[0] if suggested else {}
    return {
        "id": document["id"],
        "text": document["text"],
        "suggestion": prediction.get("label"),
        "probabilities": prediction.get("probabilities"),
        "reason": CHECK if reason.decode() in CHECK_REASONS else reason.decode(),
        "metadata": document["metadata"],
    }


async def label(
    store: Store,
    id: str,
    annotator: str,
    answers: Sequence[Answer],
    once: Once = ANY_TIME,
    *,
    reviewer: bool = False,
) -> None:
    """Store all the answers or none, and return once Redis has them on disk.

    A `reviewer`'s label on a document that the review list has shown counts as its review.
    """

    async def attempt(session: Session) -> None:
        if len(answers) > batches.PART_ITEMS:
            items = await asyncio.to_thread(_items, session.definition, answers)
        else:
            items = _items(session.definition, answers)
        outcome = await batches.write(
            store, session, "label", [annotator, int(reviewer)], items, annotator, once
        )
        if outcome.name == "unknown":
            raise no_document(items[outcome.position][0])

    if annotator == IMPORT and all(answer.kind == "retract" for answer in answers):
        answers = [Answer(answer.id, "retract-import") for answer in answers]
    else:
        _check_annotator(annotator)
    await store.within(id, attempt)


def _items(definition: Definition, answers: Sequence[Answer]) -> list[tuple[Any, ...]]:
    """The answers as label.lua takes them. Of two of one origin on one document, the later counts."""
    latest = {}
    for id, kind, label, confidence, note in answers:
        if kind == "none" and definition.settings.multi_label:  # where that is a label like any other
            kind, label = "label", []
        classes = "" if label is None else definition.encode(label)
        latest[id, ORIGINS[kind]] = id, *script_answer(kind, classes, confidence, note)
    return list(latest.values())


def _check_annotator(annotator: str) -> None:
    if is_reserved(annotator):
        raise Invalid(f"The name {IMPORT!r} stands for labels that came with documents. Use another name.")


async def discard(store: Store, id: str, annotator: str) -> int:
    """Retract all votes, skips, weak labels and decisions under one name. Returns on how many documents."""

    async def attempt(session: Session) -> int:
        await batches.wait(store, session.keys)
        pages = log_pages(store, session)
        ids = {entry.id: None async for page in pages for entry in page if entry.annotator == annotator}
        items = [(id, "discard") for id in ids]
        return (await batches.write(store, session, "label", [annotator], items, annotator)).counts[0]

    return await store.within(id, attempt)


async def release(store: Store, session: Session, annotator: str, ids: Sequence[str] | None) -> int:
    """End the annotator's leases on those documents, or on all. Returns how many there were."""

    async def end(most: int, *rows: int) -> int:
        _, (ended,) = await store.run("release", session.keys, annotator, most, *rows)
        return int(ended)

    if ids is not None:
        rows = await rows_of(store, session, ids)
        return sum([await end(0, *rows[start : start + PAGE]) for start in range(0, len(rows), PAGE)])
    released = 0
    while (ended := await end(PAGE)) == PAGE:
        released += ended
    return released + ended


async def note_listed(store: Store, session: Session, rows: Sequence[int]) -> None:
    """Remember that the review list has shown these rows, so that the next label on each is its review."""
    if rows:
        with suppress(RedisError):  # a full Redis can still be read
            await store.run("listed", session.keys, LISTED_SECONDS, *rows)


async def log_pages(
    store: Store, session: Session, after: int = 0, limit: int = 2**53
) -> AsyncIterator[list[Entry]]:
    """The label log from position `after` on."""
    for start in range(after, after + limit, PAGE):
        lines = await store.redis.lrange(session.keys.log, start, min(start + PAGE, after + limit) - 1)
        yield list(map(Entry.parse, lines))
        if len(lines) < PAGE:
            return


async def with_notes(store: Store, keys: Keys, entries: list[Entry], after: int) -> list[Entry]:
    """Entries from position `after` on, with their notes. Those of deleted documents stay empty."""
    rows = list({entry.row for entry in entries if entry.note is not None})
    stored = await store.redis.hmget(keys.votes, rows) if rows else []
    notes = {event.cursor: event.note for each in stored for event in own_events(each) if event.note}
    return [
        entry._replace(note=notes[cursor]) if cursor in notes else entry
        for cursor, entry in enumerate(entries, after + 1)
    ]


async def votes(store: Store, session: Session) -> dict[int, Votes]:
    """Of pool documents, by row."""
    found = {}
    async for row, stored in store.redis.hscan_iter(session.keys.votes, count=PAGE):
        if int(row) >= 0:
            found[int(row)] = read_votes(stored, session.definition)
    return found


async def labelled(store: Store, session: Session, weak: bool) -> AsyncIterator[list[dict[str, Any]]]:
    """Pages of labelled pool documents, in order of arrival. With `weak`, weakly labelled ones too."""
    definition, keys = session.definition, session.keys
    multi_label, weights = definition.settings.multi_label, await vote_weights(store, session)
    answered = {int(row) async for row, _ in store.redis.hscan_iter(keys.votes, count=PAGE)}
    rows = sorted(row for row in answered if row >= 0)
    for start in range(0, len(rows), PAGE):
        page, records = rows[start : start + PAGE], []
        batch = store.redis.pipeline(transaction=False).hmget(keys.documents, page).hmget(keys.votes, page)
        for stored, stored_votes in zip(*await batch.execute(), strict=True):
            cast = read_votes(stored_votes, definition)
            verdict = cast.verdict(multi_label, weights) or (
                cast.weak_majority(multi_label) if weak else None
            )
            if stored and verdict:
                document = orjson.loads(stored)
                record = {"id": document.pop("id"), "text": document.pop("text")}
                record |= {"label": definition.name(verdict.classes), "origin": verdict.origin}
                records.append(
                    record
                    | {name: document[name] for name in ("metadata", "vector") if document[name] is not None}
                )
        yield records
