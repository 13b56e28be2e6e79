"""Reading what annotators have done."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse

from querist.engine.definition import Definition
from querist.formats.export import FORMATS
from querist.quality.agreement import agreement
from querist.schemas.labels import Annotator, Event, Events, Team, TeamAgreement
from querist.sessions.label_log import Classes
from querist.store import documents, labelling
from querist.store.records import settled
from querist_api.auth import SessionId, Writer, make_router
from querist_api.streams import documented, download

router = make_router("/v1/sessions/{session}", "labels")


@router.get(
    "/labels",
    response_class=StreamingResponse,
    responses=documented("application/x-ndjson", "text/csv", "application/json"),
)
async def export_labels(
    session: SessionId, caller: Writer, format: Literal["jsonl", "csv", "label-studio", "doccano"] = "jsonl"
) -> StreamingResponse:
    """Every labelled pool document."""
    pages = documents.labelled(caller.store, await caller.session(session))
    return await download(f"{session}-labels", FORMATS[format], pages)


@router.get("/events")
async def list_events(
    session: SessionId,
    caller: Writer,
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
) -> Events:
    """The label log, oldest first. Classes go by their present names."""
    found = await caller.session(session)
    entries = await labelling.events(caller.store, found, after, limit)
    definition = (await caller.session(session)).definition  # read last, so it knows every class in the log
    events = [
        Event(
            cursor=cursor,
            id=entry.id,
            annotator=entry.annotator,
            kind=entry.kind,
            label=definition.name(definition.decode(entry.classes)) if entry.kind == "label" else None,
            reason=entry.reason or None,
            time=datetime.fromtimestamp(entry.milliseconds / 1000, UTC),
        )
        for cursor, entry in enumerate(entries, after + 1)
    ]
    return Events(events=events, next=after + len(events))


@router.get("/annotators")
async def get_team(session: SessionId, caller: Writer) -> Team:
    found = await caller.session(session)
    return await asyncio.to_thread(_team, found.definition, await labelling.votes(caller.store, found))


def _team(definition: Definition, votes: dict[int, dict[str, Classes | None]]) -> Team:
    answers = Counter((name, vote is None) for cast in votes.values() for name, vote in cast.items())
    agreed = agreement({row: {n: v for n, v in cast.items() if v is not None} for row, cast in votes.items()})
    classes = Counter(position for cast in votes.values() for position in settled(cast, definition) or ())
    return Team(
        annotators=[
            Annotator(
                name=name,
                labels=answers[name, False],
                skips=answers[name, True],
                agreement=agreed.annotators[name].agreement if name in agreed.annotators else None,
            )
            for name in sorted({name for name, _ in answers})
        ],
        agreement=TeamAgreement.model_validate(agreed.model_dump()),
        classes={name: classes[position] for position, name in enumerate(definition.settings.class_names)},
    )
