"""What annotators have done, and removing one."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

import orjson
from cachetools import LRUCache
from fastapi import Path, Query, Response
from fastapi.responses import StreamingResponse

from querist import limits
from querist.engine.definition import Definition
from querist.errors import NoModel, Unavailable
from querist.formats.exports import LabelFormat, label_export
from querist.quality.labels.agreement import team
from querist.schemas.labels import Annotator, Events, RemovedAnnotator, Team
from querist.sessions.votes import LABEL_KINDS, ORIGINS, action_of
from querist.store import api_keys, labelling, sessions, splits
from querist.store.records import Entry
from querist.store.store import Session
from querist.store.weights import vote_weights
from querist_api.auth import Admin, Caller, SessionId, Writer, make_router
from querist_api.polling import waiting
from querist_api.routes import documents as _documents  # noqa: F401  (registers the `text` convertor)
from querist_api.streams import documented, download

router = make_router("/v1/sessions/{session}", "labels")
_teams: LRUCache[tuple[str, str, int, str], Team] = LRUCache(64)


@router.get(
    "/labels",
    response_class=StreamingResponse,
    responses=documented(
        "application/x-ndjson", "text/csv", "application/json", "application/vnd.apache.parquet"
    ),
)
async def export_labels(
    session: SessionId,
    caller: Writer,
    format: LabelFormat = "jsonl",
    weak: Annotated[bool, Query(description="Also the documents that have only weak labels")] = False,
    split: Annotated[
        splits.Split | None, Query(description="`test` is the audit sample, and `train` all other labels")
    ] = None,
) -> StreamingResponse:
    """Every labelled pool document, with the `origin` of its label."""
    found = await caller.session(session)
    settings, pages = found.definition.settings, labelling.labelled(caller.store, found, weak)
    if split:
        pages = splits.only(split, pages, await splits.audit_sample(caller.store, found))
    export = await asyncio.to_thread(label_export, format, settings.class_names, settings.multi_label)
    return await download(f"{session}-{split or 'labels'}", export, pages)


@router.get("/events", response_model=Events)
async def list_events(
    session: SessionId,
    caller: Writer,
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
    wait: Annotated[float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for one")] = 0,
) -> Response:
    """The label log, oldest first. Classes go by their present names."""
    async with waiting(caller.services, session, wait) as patience:
        while True:
            pages = labelling.log_pages(caller.store, await caller.session(session), after, limit)
            entries = [entry async for page in pages for entry in page]
            if entries or not patience.left or await caller.request.is_disconnected():
                break
            await patience.pause()
    found = await caller.session(session)  # read last, so it knows every class in the log
    entries = await labelling.with_notes(caller.store, found.keys, entries, after)
    return Response(
        await asyncio.to_thread(_events, found.definition, entries, after), media_type="application/json"
    )


def _events(definition: Definition, entries: list[Entry], after: int) -> bytes:
    events = [
        {
            "cursor": cursor,
            "id": entry.id,
            "annotator": entry.annotator,
            "kind": action_of(entry.kind),
            "origin": ORIGINS.get(entry.kind),
            "label": definition.logged_name(entry.classes)
            if entry.classes or entry.kind in LABEL_KINDS
            else None,
            "reason": entry.reason or None,
            "time": datetime.fromtimestamp(entry.milliseconds / 1000, UTC),
            "confidence": entry.confidence,
            "note": entry.note or None,
            "none_of_these": entry.kind == "none",
        }
        for cursor, entry in enumerate(entries, after + 1)
    ]
    return orjson.dumps({"events": events, "next": after + len(events)}, option=orjson.OPT_UTC_Z)


@router.get("/annotators")
async def get_team(session: SessionId, caller: Writer) -> Team:
    """Each person, import and weak source, with how often it is right, and how well the people agree."""
    found = await caller.session(session)
    counted, measured = await _counted(caller, found), {}
    if len(counted.annotators) > 1:
        with suppress(NoModel, Unavailable):  # the counts need no worker
            reply = await caller.services.tasks.call("measure_sources", session)
            measured = {(each["name"], each["origin"]): each for each in reply.value}
    annotators = [
        Annotator(**each.model_dump() | measured.get((each.name, each.origin), {}))
        for each in counted.annotators
    ]
    return counted.model_copy(update={"annotators": annotators})


async def _counted(caller: Caller, session: Session) -> Team:
    """Counting reads every vote, and an open page asks again and again, so the last counts are kept."""
    status, weights = (
        await sessions.status(caller.store, session.id),
        await vote_weights(caller.store, session),
    )
    key = session.id, session.version, status.seq, repr(weights)
    if not (counted := _teams.get(key)):
        votes = await labelling.votes(caller.store, session)
        counted = _teams[key] = await asyncio.to_thread(team, session.definition.settings, votes, weights)
    return counted


@router.delete("/annotators")
async def remove_annotator_by_query(
    session: SessionId,
    name: Annotated[str, Query(min_length=1, max_length=limits.NAME_CHARACTERS)],
    labels: Literal["keep", "discard"],
    caller: Admin,
) -> RemovedAnnotator:
    """As `DELETE annotators/{name}`, for any name: browsers and proxies resolve `..` in a path."""
    return await remove_annotator(session, name, labels, caller)


@router.delete("/annotators/{name:text}")
async def remove_annotator(
    session: SessionId,
    name: Annotated[str, Path(max_length=limits.NAME_CHARACTERS)],
    labels: Literal["keep", "discard"],
    caller: Admin,
) -> RemovedAnnotator:
    """Ends a person's keys, unused links and leases here. `discard` also retracts their answers."""
    found, name = await caller.session(session), name.strip()
    access = await api_keys.end_access(caller.store, session, name)
    leases = await labelling.release(caller.store, found, name, None)
    discarded = await labelling.discard(caller.store, session, name) if labels == "discard" else 0
    return RemovedAnnotator(**access._asdict(), leases=leases, labels=discarded)
