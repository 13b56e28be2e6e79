"""Joining two documents, undoing a join, and taking a record out of its paper.

An answer stays with the id that it was given under. The log is never rewritten, so answers change rows by
being logged again, and a paper that loses answers or its screened record moves to a new row.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import orjson
from more_itertools import chunked

from querist.errors import Conflict, Invalid, NotFound
from querist.sessions.duplicates import lines_of, paper_of, record_named, records_in
from querist.sessions.votes import HUMAN, IMPORT, ORIGINS, Votes, action_of
from querist.store import batches, finding
from querist.store.planning import sha1
from querist.store.records import (
    Entry,
    OwnEvent,
    Stored,
    embedding_field,
    own_events,
    read_votes,
    script_answer,
)
from querist.store.store import Session, Store, no_document

PAPERS_A_SCRIPT = 100


class _Answer(NamedTuple):
    id: str  # that it was given under
    event: OwnEvent


@dataclass
class _Paper:
    row: int
    stored: bytes
    votes: Votes
    answers: list[_Answer]

    def __post_init__(self) -> None:
        self.document: Stored = orjson.loads(self.stored)
        self.maybe: list[str] = self.document.get("maybe", [])
        self.records = records_in(self.document)
        self.ids = {record["id"] for record in self.records}


@dataclass
class _Change:
    """The argument of lua/regroup.lua."""

    seen: list[tuple[str, str, int]] = field(default_factory=list)
    retired: list[tuple[str, str]] = field(default_factory=list)
    deleted: list[tuple[str, str]] = field(default_factory=list)
    blanks: list[str] = field(default_factory=list)
    documents: list[tuple[Any, ...]] = field(default_factory=list)

    def put(self, row: int | None, document: Stored, answers: Sequence[_Answer] = ()) -> None:
        """Stores the document in that row, or in a new one, and logs the answers on it."""
        events = [(id, each.annotator, script_answer(*each[2:])) for id, each in answers]
        ids, content = [record["id"] for record in records_in(document)], orjson.dumps(document).decode()
        self.documents.append(("" if row is None else str(row), content, ids, lines_of(document), events))

    def retire(self, paper: _Paper) -> None:
        """Takes the paper out of its row. Its record keeps its place in the table."""
        self.retired.append((str(paper.row), paper.document["id"]))
        paper.document.setdefault("arrived", paper.row)


async def join(store: Store, session: str, one: str, other: str) -> None:
    """Makes two pool documents one paper. The one with the better label, or else the longer, is screened."""

    async def plan(session: Session, change: _Change) -> None:
        papers = await _pair(store, session, change, one, other)
        if papers[0].row == papers[1].row:
            return
        verdicts = {each.row: each.votes.verdict(session.definition.settings.multi_label) for each in papers}
        human = {row for row, verdict in verdicts.items() if verdict and verdict.origin in HUMAN}
        if len({verdict.classes for verdict in verdicts.values() if verdict}) == 2 and len(human) != 1:
            raise Conflict(f"{one!r} and {other!r} have different labels. Give them the same one first.")
        kept, joined = sorted(
            papers, key=lambda p: (p.row not in human, not verdicts[p.row], -len(p.document["text"]), p.row)
        )
        change.retire(joined)
        answers = [each for each in joined.answers if not _has_answered(kept.votes, each.event)]
        change.put(kept.row, paper_of(kept.records + joined.records, kept.maybe + joined.maybe), answers)

    await _apply(store, session, plan)


async def separate(store: Store, session: str, one: str, other: str) -> None:
    """Undoes the join of two records, or ends the doubt about two documents.

    The record that leaves is `other`, unless that is the screened one.
    """

    async def plan(session: Session, change: _Change) -> None:
        paper, second = await _pair(store, session, change, one, other)
        if (record := record_named(paper.document, one)) and other not in record.get("apart", ()):
            record.setdefault("apart", []).append(other)  # so that no further record raises the doubt again
        if paper.row != second.row:
            for each, rest in (paper, second), (second, paper):
                change.put(each.row, paper_of(each.records, (id for id in each.maybe if id not in rest.ids)))
            return
        id = one if other == paper.document["id"] else other
        own = [each for each in paper.answers if each.id == id]
        sources = {_source(each.event) for each in own}
        staying = [record for record in paper.records if record["id"] != id]
        rest_of_answers = [
            each._replace(id=staying[0]["id"]) if each.id == id else each
            for each in paper.answers
            if each.id != id or action_of(each.event.kind) in ("retract", "reopen")
        ]
        _keep(change, paper, staying, rest_of_answers)
        answers = [
            each._replace(id=id)
            for each in paper.answers
            if each.id == id
            or each.event.kind == "reopen"
            or (action_of(each.event.kind) == "retract" and _source(each.event) in sources)
        ]
        change.put(None, paper_of([record for record in paper.records if record["id"] == id]), answers)

    await _apply(store, session, plan)


async def take_out(store: Store, session: str, id: str) -> None:
    """Deletes one record of a paper that has others. The paper keeps its decision."""

    async def plan(session: Session, change: _Change) -> None:
        paper = await _paper(store, session, change, id)
        if staying := [record for record in paper.records if record["id"] != id]:
            if id == paper.document["id"]:
                staying.insert(
                    0, staying.pop(max(range(len(staying)), key=lambda at: len(staying[at]["text"])))
                )
            answers = [
                each._replace(id=staying[0]["id"]) if each.id == id else each for each in paper.answers
            ]
            _keep(change, paper, staying, answers)
        else:
            change.retire(paper)
        record = record_named(paper.document, id)
        change.deleted.append((id, embedding_field(record["text"] if record else "")))

    await _apply(store, session, plan)


async def screen_instead(store: Store, session: str, ids: Sequence[str]) -> None:
    """Has these duplicates screened in place of their papers' records, where nobody has answered yet."""

    async def plan(some: Sequence[str], session: Session, change: _Change) -> None:
        for id in some:
            with suppress(NotFound):
                paper = await _paper(store, session, change, id)
                if not paper.answers:
                    _keep(change, paper, sorted(paper.records, key=lambda each: each["id"] != id), [])

    for some in chunked(ids, PAPERS_A_SCRIPT):
        await _apply(store, session, partial(plan, some))


async def delete_blanks(store: Store, session: Session, id: str) -> bool:
    """Deletes the rows without text that have this id, and returns whether there were any."""
    keys = [key for key, blank in (await finding.blanks(store, session.keys)).items() if blank["id"] == id]

    async def plan(_: Session, change: _Change) -> None:
        change.blanks = keys

    if keys:
        await _apply(store, session.id, plan)
    return bool(keys)


def _keep(change: _Change, paper: _Paper, records: list[Stored], answers: list[_Answer]) -> None:
    """Leaves the paper with these records and answers."""
    if records[0] is paper.document and answers == paper.answers:
        change.put(paper.row, paper_of(records, paper.maybe))
    else:
        change.retire(paper)
        change.put(None, paper_of(records, paper.maybe), answers)


def _source(event: OwnEvent) -> tuple[str, str]:
    """The events of one source replace each other, and take each other back."""
    origin = "import" if event.annotator == IMPORT else ORIGINS.get(event.kind, event.kind)
    return origin, "" if origin == "final" else event.annotator


def _has_answered(votes: Votes, event: OwnEvent) -> bool:
    """Whether the event's source has a label among these votes."""
    origin, name = _source(event)
    standing = {
        "import": bool(votes.imports or votes.verified),
        "final": votes.final is not None,
        "weak": name in votes.weak,
        "person": name in votes.people,
    }
    return standing.get(origin, False)


async def _pair(store: Store, session: Session, change: _Change, one: str, other: str) -> list[_Paper]:
    if one == other:
        raise Invalid("Name two different documents.")
    papers = [await _paper(store, session, change, id) for id in (one, other)]
    if any(paper.row < 0 for paper in papers):
        raise Invalid("A test document cannot be joined with another.")
    return papers


async def _paper(store: Store, session: Session, change: _Change, id: str) -> _Paper:
    """Reads the paper that has this record, and makes the change depend on its staying as it is."""
    keys = session.keys
    while entry := await store.redis.hget(keys.ids, id):
        row = int(entry.split()[0])
        stored, votes = await store.redis.hget(keys.documents, row), await store.redis.hget(keys.votes, row)
        if not stored or not record_named(orjson.loads(stored), id):  # it has just moved
            continue
        answers = [
            _Answer(Entry.parse(await store.redis.lindex(keys.log, event.cursor - 1)).id, event)
            for event in own_events(votes)
        ]
        change.seen.append((str(row), sha1(stored), len(answers)))
        return _Paper(row, stored, read_votes(votes, session.definition), answers)
    raise no_document(id)


async def _apply(store: Store, id: str, plan: Callable[[Session, _Change], Awaitable[None]]) -> None:
    """Plans again if another request came between."""

    async def attempt(session: Session) -> None:
        while True:
            await plan(session, change := _Change())
            outcome, details = await store.run("regroup", session.keys, session.version, orjson.dumps(change))
            if outcome == "ok":
                return
            if outcome == "busy":
                await batches.give_way(store, session.keys, *details)

    await store.within(id, attempt)
