"""Queries out, answers in, and the log of them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson

from querist.engine.definition import Definition
from querist.engine.predictions import as_predictions
from querist.errors import Invalid
from querist.sessions.documents import Label
from querist.sessions.label_log import Classes
from querist.sessions.votes import IMPORT
from querist.store.records import Entry, parse_votes
from querist.store.sessions import ANY_TIME, Once
from querist.store.store import Session, Store


class Answer(NamedTuple):
    id: str
    kind: Literal["label", "skip", "retract"]
    label: Label | None = None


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
        outcome, (summoned, *details) = await store.run(
            "lease", session.keys, session.version, annotator, count, seq, int(patient)
        )
        if summoned:
            store.wake("rounds", id)
        if outcome == "wait":
            return NotYet(details[0], None if details[1] < 0 else details[1] / 1000)
        fresh, because, *picks = details
        return Leased(
            [_query(session.definition, *pick) for pick in picks], bool(fresh), because.decode() or None
        )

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
        "reason": reason.decode(),
        "metadata": document["metadata"],
    }


async def label(
    store: Store, id: str, annotator: str, answers: Sequence[Answer], once: Once = ANY_TIME
) -> None:
    """Returns once Redis has them on disk. Of two answers on one document, the later counts."""

    async def attempt(session: Session) -> None:
        encode, latest = session.definition.encode, {}
        for answer in answers:
            latest[answer.id] = answer.id, answer.kind, "" if answer.label is None else encode(answer.label)
        arguments = [part for answer in latest.values() for part in answer]
        _, summoned = await store.run("label", session.keys, session.version, *once, annotator, *arguments)
        if any(summoned):
            store.wake("rounds", id)

    if any(answer.kind != "retract" for answer in answers):
        _check_annotator(annotator)
    await store.within(id, attempt)


def _check_annotator(annotator: str) -> None:
    if annotator == IMPORT:
        raise Invalid(
            f"The annotator {IMPORT!r} stands for labels that came with documents. Use another name."
        )


async def release(store: Store, session: Session, annotator: str, ids: Sequence[str] | None) -> int:
    _, (released,) = await store.run(
        "release", session.keys, annotator, "all" if ids is None else "listed", *ids or ()
    )
    return int(released)


async def events(store: Store, session: Session, after: int, limit: int) -> list[Entry]:
    return [
        Entry.parse(line) for line in await store.redis.lrange(session.keys.log, after, after + limit - 1)
    ]


async def votes(store: Store, session: Session) -> dict[int, dict[str, Classes | None]]:
    """Of pool documents, by row and annotator; None is a skip."""
    found = {}
    async for row, stored in store.redis.hscan_iter(session.keys.votes, count=2_000):
        if int(row) >= 0:
            found[int(row)] = parse_votes(stored, session.definition)
    return found
