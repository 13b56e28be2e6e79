"""Tops up the project's queue with the best queries."""

import asyncio
from time import monotonic
from typing import Any

from querist.errors import Invalid
from querist.integrations.label_studio.inbound import read_tasks
from querist.integrations.label_studio.project import DOCUMENT_FIELD, SESSION_FIELD, LinkedProject
from querist.integrations.label_studio.remote import IMPORT_ADVICE, Refused
from querist.integrations.label_studio.replies import ImportBegun, ImportStatus
from querist.store import label_studio, labelling, sessions
from querist.store.label_studio import QUEUE_ANNOTATOR, Task
from querist.store.labelling import NotYet

UNCONFIRMED_MILLISECONDS = 60_000  # that an import without a reply may still take to arrive
RUNNING_MILLISECONDS = 900_000  # that one in the background may take; then its documents are sent again
IMPORT_SECONDS = 2  # that a sync waits for that import; longer shows a failure sooner, and reads labels later
FRESH_SECONDS = 1  # that a top-up waits for a ranking that covers the latest labels


async def top_up(linked: LinkedProject) -> None:
    link, lease = linked.link, linked.lease
    await _follow_import(linked, seconds=0)
    patience = RUNNING_MILLISECONDS if link.running_import else UNCONFIRMED_MILLISECONDS
    if linked.rows.issuperset(link.unconfirmed) or lease.began - link.sent > patience:
        link.unconfirmed, link.running_import = [], None
    await linked.hold()
    if link.unconfirmed or (room := link.queue - len(linked.queue)) <= 0:
        return
    try:
        queries = await _draw(linked, room)
        await linked.hold(queries)
    finally:
        await labelling.release(lease.store, linked.session, QUEUE_ANNOTATOR, None)
    if not queries:
        return

    link.unconfirmed, link.sent = list(queries), lease.began
    await lease.save(link)
    try:
        reply = await linked.remote.add_tasks(
            link.project, [_task(linked, query) for query in queries.values()]
        )
    except Refused as error:
        if error.code < 500:  # it is certain that nothing arrived
            await _give_up_import(linked)
        raise
    if isinstance(reply, ImportBegun):
        link.running_import = reply.id
        await lease.save(link)
        await _follow_import(linked, IMPORT_SECONDS)
    else:
        sent = (Task.new(query["id"], row) for row, query in queries.items())
        await linked.record(dict(zip(sorted(reply.task_ids), sent, strict=True)))
        link.unconfirmed = []


async def _follow_import(linked: LinkedProject, seconds: float) -> None:
    """Waits up to `seconds` for an import in the background, and records its tasks if it is done."""
    link, deadline = linked.link, monotonic() + seconds
    while id := link.running_import:
        try:
            found = await linked.remote.import_status(link.project, id)
        except Refused as error:
            if error.code != 404:
                raise
            found = ImportStatus(status="completed")  # it is forgotten there; a later sync finds its tasks
        if found.status == "failed":  # its own message would quote a document
            await _give_up_import(linked)
            raise Invalid(f"Import {id} failed in Label Studio at {link.url}. {IMPORT_ADVICE}")
        if found.status == "completed":
            await read_tasks(linked, await linked.remote.tasks(link.project, found.task_ids or []))
            link.running_import, link.sent = None, linked.lease.began
        elif monotonic() >= deadline:
            return
        else:
            await asyncio.sleep(IMPORT_SECONDS / 10)


async def _give_up_import(linked: LinkedProject) -> None:
    """Frees the documents of an import that was refused."""
    linked.link.unconfirmed, linked.link.running_import = [], None
    await linked.lease.save(linked.link)
    await linked.hold()


async def _draw(linked: LinkedProject, count: int) -> dict[int, dict[str, Any]]:
    """Queries by row, best first. Documents that have a task, such as skipped ones, are passed over."""
    store, id, taken = linked.lease.store, linked.session.id, linked.rows
    status = await sessions.status(store, id)
    spent = status.stopped or status.counters["labelled"] + status.leased >= status.counters["pool"]
    asked, seq, deadline = count, -1, monotonic() + (0 if spent else FRESH_SECONDS)
    while True:
        leased = await labelling.lease(
            store, id, QUEUE_ANNOTATOR, asked, seq=seq, patient=monotonic() < deadline
        )
        if isinstance(leased, NotYet):
            seq = leased.seq
            await asyncio.sleep(0.05)
            continue
        rows = await label_studio.rows(store, id, [query["id"] for query in leased.queries])
        usable = [query for query in leased.queries if query["id"] in rows and rows[query["id"]] not in taken]
        if len(usable) >= count or len(leased.queries) < asked:
            return {rows[query["id"]]: query for query in usable[:count]}
        asked = count + 2 * (asked - len(usable))


def _task(linked: LinkedProject, query: dict[str, Any]) -> dict[str, Any]:
    task = {
        "data": query["metadata"] | {linked.config.field: query["text"], DOCUMENT_FIELD: query["id"]},
        "meta": {SESSION_FIELD: linked.session.id},
    }
    if query["suggestion"]:
        prediction = {
            "model_version": linked.project.model_version or "querist",  # any other would be hidden
            "score": max(query["probabilities"].values()),
            "result": linked.config.result(query["suggestion"]),
        }
        task["predictions"] = [prediction]
    return task
