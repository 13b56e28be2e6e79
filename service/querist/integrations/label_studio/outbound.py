"""Tops up the project's queue with the best queries."""

import asyncio
from time import monotonic
from typing import Any

from querist.integrations.label_studio.project import DOCUMENT_FIELD, SESSION_FIELD, Board
from querist.integrations.label_studio.remote import Refused
from querist.store import label_studio, labelling, sessions
from querist.store.label_studio import DRAWER, Task
from querist.store.labelling import NotYet

DOUBT_MILLISECONDS = 60_000  # that an import without a reply may still take to arrive
FRESH_SECONDS = 1  # that a top-up waits for a ranking that covers the latest labels


async def top_up(board: Board) -> None:
    link, turn = board.link, board.turn
    if board.rows.issuperset(link.unconfirmed) or turn.began - link.sent > DOUBT_MILLISECONDS:
        link.unconfirmed = []
    await board.hold()
    if link.unconfirmed or (room := link.queue - len(board.queue)) <= 0:
        return
    try:
        queries = await _draw(board, room)
        await board.hold(queries)
    finally:
        await labelling.release(turn.store, board.session, DRAWER, None)
    if not queries:
        return

    link.unconfirmed, link.sent = list(queries), turn.began
    await turn.save(link)
    try:
        ids = await board.remote.add_tasks(link.project, [_task(board, query) for query in queries.values()])
    except Refused as error:
        if error.code < 500:  # it is certain that nothing arrived
            link.unconfirmed = []
            await turn.save(link)
            await board.hold()
        raise
    sent = (Task.new(query["id"], row) for row, query in queries.items())
    await board.record(dict(zip(sorted(ids), sent, strict=True)))
    link.unconfirmed = []


async def _draw(board: Board, count: int) -> dict[int, dict[str, Any]]:
    """Queries by row, best first. Documents that have a task, such as skipped ones, are passed over."""
    store, id, taken = board.turn.store, board.session.id, board.rows
    status = await sessions.status(store, id)
    spent = status.stopped or status.counters["labelled"] + status.leased >= status.counters["pool"]
    asked, seq, deadline = count, -1, monotonic() + (0 if spent else FRESH_SECONDS)
    while True:
        leased = await labelling.lease(store, id, DRAWER, asked, seq=seq, patient=monotonic() < deadline)
        if isinstance(leased, NotYet):
            seq = leased.seq
            await asyncio.sleep(0.05)
            continue
        rows = await label_studio.rows(store, id, [query["id"] for query in leased.queries])
        usable = [query for query in leased.queries if query["id"] in rows and rows[query["id"]] not in taken]
        if len(usable) >= count or len(leased.queries) < asked:
            return {rows[query["id"]]: query for query in usable[:count]}
        asked = count + 2 * (asked - len(usable))


def _task(board: Board, query: dict[str, Any]) -> dict[str, Any]:
    task = {
        "data": query["metadata"] | {board.form.field: query["text"], DOCUMENT_FIELD: query["id"]},
        "meta": {SESSION_FIELD: board.session.id},
    }
    if query["suggestion"]:
        prediction = {
            "model_version": board.project.model_version or "querist",  # any other would be hidden
            "score": max(query["probabilities"].values()),
            "result": board.form.result(query["suggestion"]),
        }
        task["predictions"] = [prediction]
    return task
